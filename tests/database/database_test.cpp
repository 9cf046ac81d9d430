#include "database/database.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "database/bundle.h"
#include "database/cinn_files.h"
#include "database/json_table.h"
#include "database/merge.h"
#include "ir/stored/json.h"
#include "support/hash.h"
#include "tests/support/command.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

using enum Database::Mode;
namespace fs = std::filesystem;

Workload sum_of(const std::string& type) { return workload("x: " + type, "y = sum(x)"); }
Study study() {
  return {sum_of("f32[64]").definition, target().name, {"1.0.0", "13.0", "13.0"}, "test"};
}
Trial trial(i64 warps) { return {"", "", {{"warp_num", warps}}, "hash", TrialStatus::Ok, 2.5}; }
double time_in(const Table& table) { return table.entries[0].timings[0].time_us; }

TEST(Database, KeepsEveryTrialInOrderAndStudiesApart) {
  const TestDirectory dir;
  Database(dir / "a.db", Write)
      .add_trials(
          study(),
          {trial(2), {"", "", {}, "hash", TrialStatus::Fault, {}, "it's \"broken\""}, trial(2)});
  const Database database(dir / "a.db", Read);
  const std::vector<Trial> trials = database.trials(study());
  ASSERT_EQ(trials.size(), 3);
  EXPECT_EQ(trials[0].time_us, 2.5);
  EXPECT_EQ(trials[1].time_us, std::nullopt);
  EXPECT_EQ(trials[1].message, "it's \"broken\"");
  Study upgraded = study();
  upgraded.toolchain.driver = "14.0";
  EXPECT_TRUE(database.trials(upgraded).empty());
}

TEST(Database, TrialsThatCouldNotBeWrittenGoWithTheNextOnes) {
  const TestDirectory dir;
  Database database(dir / "a.db", Write);
  dir.sql("a.db",
          "CREATE TRIGGER fault BEFORE INSERT ON trials BEGIN SELECT raise(ABORT, 'no'); END");
  EXPECT_THROW(database.add_trials(study(), {trial(1)}), WorkError);
  dir.sql("a.db", "DROP TRIGGER fault");
  database.add_trials(study(), {trial(2)});
  EXPECT_EQ(database.trials(study()).size(), 2);
}

TEST(Database, FreezingWritesTheQueuedTrials) {
  const TestDirectory dir;
  Database database(dir / "a.db", Write);
  database.queue_trials(study(), {trial(1), trial(2)});
  EXPECT_EQ(dir.sql("a.db", "SELECT count(*) FROM trials"), "0");
  const auto frozen = database.freeze();
  EXPECT_EQ(dir.sql("a.db", "SELECT count(*) FROM trials"), "2");
}

TEST(Database, APredictionNeverReplacesAMeasurement) {
  const TestDirectory dir;
  Database database(dir / "a.db", Write);
  EXPECT_TRUE(database.publish(made_up_table(sum_of("f32[64]"), Basis::Measured, 5)));
  EXPECT_FALSE(database.publish(made_up_table(sum_of("f32[64]"), Basis::Predicted, 1)));
  EXPECT_EQ(time_in(database.tables().at(0)), 5);
}

TEST(Database, TimesAgainstARivalNeverBringBackAReplacedTable) {
  const TestDirectory dir;
  Database database(dir / "a.db", Write);
  const Table old = made_up_table(sum_of("f32[64]"));
  database.publish(old);
  database.add_contest(old, {1, 2});
  EXPECT_EQ(database.tables().at(0).contest.value_or(ContestTimes{}).rival_us, 2);
  Table newer = old;
  newer.cubins[newer.entries[0].cubin = stable_hash("newer")] = "newer";
  database.publish(newer);
  database.add_contest(old, {1, 2});
  EXPECT_EQ(database.tables().at(0).entries[0].cubin, stable_hash("newer"));
  EXPECT_FALSE(database.tables().at(0).contest);
}

TEST(Database, ANameBelongsToItsLatestDefinition) {
  const TestDirectory dir;
  Database database(dir / "a.db", Write);
  database.publish(made_up_table(sum_of("f32[64]")));
  database.publish(made_up_table(sum_of("f32[65]"), Basis::Predicted));
  EXPECT_THAT(database.tables(),
              ElementsAre(testing::Field(&Table::definition, sum_of("f32[65]").definition)));
}

TEST(Database, SixteenProcessesLoseNoRow) {
  const TestDirectory dir;
  std::vector<pid_t> children;
  for (i64 i = 0; i < 16; ++i) {
    if (children.emplace_back(fork()) != 0) continue;
    for (int j = 0; j < 5; ++j)
      Database(dir / "a.db", Write).add_trials(study(), {trial(i), trial(i)});
    _exit(0);
  }
  for (const pid_t child : children) EXPECT_EQ(dir.finish(child).status, 0);
  EXPECT_EQ(Database(dir / "a.db", Read).trials(study()).size(), 160);
}

TEST(Database, IsReadFromAReadOnlyFolder) {
  constexpr uid_t kNobody = 65534;
  const TestDirectory dir;
  Database(dir / "a.db", Write).publish(made_up_table(sum_of("f32[64]")));
  ASSERT_EQ(chmod((dir / "a.db").c_str(), 0444), 0);
  ASSERT_EQ(chmod((dir / "").c_str(), 0555), 0);
  const pid_t child = fork();
  // Permissions do not bind root.
  if (child == 0)
    _exit((geteuid() != 0 || setuid(kNobody) == 0) && read_tables(dir / "a.db").size() == 1 ? 0
                                                                                            : 1);
  EXPECT_EQ(dir.finish(child).status, 0);
  fs::permissions(dir / "", fs::perms::owner_all);
}

TEST(Files, TakeVersion2OnlyForACooperativeKernel) {
  const TestDirectory dir;
  Table table = made_up_table(sum_of("f32[64]"));
  // SQLite keeps the user's version in bytes 60 to 63 of the file.
  const auto versions = [&] {
    Database(dir / "a.db", Write).publish(table);
    return fmt::format("{} {}", int{dir.read("a.db")[63]}, encode_bundle({table})[15]);
  };
  EXPECT_EQ(versions(), "1 1");
  table.entries[0].plan.launches[0].cooperating_blocks = 132;
  EXPECT_EQ(versions(), "2 2");
  dir.write("a.bundle", encode_bundle({table}));
  for (const char* name : {"a.db", "a.bundle"})
    EXPECT_EQ(read_tables(dir / name)[0].entries[0].plan.launches[0].cooperating_blocks, 132);
}

TEST(Files, ForeignNewerAndTruncatedOnesAreRefusedByNameAndLeftAlone) {
  const TestDirectory dir;
  const Table table = made_up_table(sum_of("f32[64]"));
  for (const char* name : {"newer.db", "whole.db"}) Database(dir / name, Write).publish(table);
  dir.sql("newer.db", "PRAGMA user_version = 3");
  dir.sql("foreign.db", "CREATE TABLE mine (x)");
  dir.write("text.db", "These are my notes, and no database at all.");
  dir.write("cut.db", dir.read("whole.db").substr(0, 9000));
  const std::string bundle = encode_bundle({table});
  dir.write("cut.bundle", bundle.substr(0, bundle.size() - 1));
  dir.write("newer.bundle", std::string(bundle).replace(15, 1, "3"));

  const std::map<std::string, std::string> reasons = {{"newer.db", "upgrade"},
                                                      {"foreign.db", "not a redtune database"},
                                                      {"text.db", "not a redtune database"},
                                                      {"cut.db", "truncated"},
                                                      {"cut.bundle", "truncated"},
                                                      {"newer.bundle", "upgrade"}};
  for (const auto& [name, reason] : reasons) {
    const fs::path path = dir / name;
    const std::string before = dir.read(name);
    EXPECT_THAT(input_error([&] { read_tables(path); }),
                testing::AllOf(HasSubstr(name), HasSubstr(reason)));
    EXPECT_THROW(Database(path, Write).publish(table), InputError) << name;
    EXPECT_EQ(dir.read(name), before) << name;
  }
}

TEST(JsonTable, BucketsMustCoverTheRangeExactly) {
  const Workload w = workload("x: f32[M]", "y = sum(x)", R"("dims": {"M": [1, 30]})");
  const Json whole = Json::parse(encode_json_table({made_up_table(w, Basis::Measured, 5, 10)}));
  const auto error_with = [&](const char* key, Json value) {
    Json json = whole;
    json[Json::json_pointer(key)] = std::move(value);
    return input_error([&] { decode_json_table(json, [&](auto&&...) { return Workload(w); }); });
  };
  EXPECT_EQ(error_with("/version", 1), "");
  EXPECT_THAT(error_with("/version", 2), HasSubstr("upgrade"));
  EXPECT_THAT(error_with("/entries/1/bucket/M/0", 12), HasSubstr("do not cover"));
  EXPECT_THAT(error_with("/entries/1/bucket/M/0", 10), HasSubstr("overlap"));
}

TEST(JsonTable, AGapOfTwoToTheSixtyFourPointsIsNoticed) {
  const Workload w = workload("x: f32[M, N]", "y = sum(x)",
                              R"("dims": {"M": [1, 8], "N": [1, 4611686018427387904]})");
  Json json = Json::parse(encode_json_table({made_up_table(w, Basis::Measured, 5, 4)}));
  json["entries"].erase(1);
  EXPECT_THAT(input_error([&] { decode_json_table(json, [&](auto&&...) { return Workload(w); }); }),
              HasSubstr("do not cover"));
}

TEST(JsonTable, EveryMalformedValueIsRefusedWithItsCause) {
  const Workload w = workload("x: f32[M]", "y = sum(x)", R"("dims": {"M": [1, 30]})");
  const Json whole = Json::parse(encode_json_table({made_up_table(w)}));
  const auto error_with = [&](const Json::json_pointer& place, const std::optional<Json>& value) {
    Json json = whole;
    if (value)
      json[place] = *value;
    else if (Json& parent = json[place.parent_pointer()]; parent.is_object())
      parent.erase(place.back());
    return input_error([&] { decode_json_table(json, [&](auto&&...) { return Workload(w); }); });
  };
  using Place = Json::json_pointer;
  EXPECT_THAT(error_with(Place("/entries/1/config"), {}),
              HasSubstr("entry 2: \"config\" is missing"));
  EXPECT_THAT(error_with(Place("/entries/0/bucket/M"), Json(7)),
              HasSubstr("must be [low, high], not 7"));
  EXPECT_THAT(error_with(Place("/entries/0/config/warp_num"), Json(true)),
              HasSubstr("warp_num must be a number or a string"));
  EXPECT_THAT(error_with(Place("/version"), {}), HasSubstr("\"version\" is missing"));

  // The JSON library's own messages name no key, and all have one of these phrases.
  const Json leaves = whole.flatten();
  std::set<std::string> places;
  for (const auto& leaf : leaves.items()) {
    for (Place place(leaf.key()); !place.empty(); place.pop_back())
      places.insert(place.to_string());
  }
  for (const std::string& place : places) {
    for (const std::optional<Json>& value : {std::optional<Json>(), std::optional(Json(true))})
      EXPECT_THAT(error_with(Place(place), value),
                  Not(testing::ContainsRegex("type must be|cannot use|not found|out of range")))
          << place;
  }
}

TEST(CinnFiles, NoNameLeadsOutOfTheRoot) {
  const auto files = encode_cinn_files(
      {{.workload = "../w", .device = "a/../../b", .axes = {{.letter = 'R', .bounds = {1, 8}}}}});
  EXPECT_THAT(files, testing::ElementsAre(testing::Key("NVGPU_a_.._.._b/R_EREBE/Rstatic.json")));
}

class Merge : public testing::Test {
 protected:
  fs::path file(const std::string& name, Table table, const std::string& gpu = "h100") {
    table.target = target(gpu);
    Database database(dir / name, Write);
    database.publish(table);
    database.add_trials(study(), {trial(1), trial(2)});
    return dir / name;
  }

  TestDirectory dir;
};

TEST_F(Merge, IsIdempotentAndIndependentOfOrder) {
  const Workload w = sum_of("f32[64]");
  std::vector<fs::path> inputs = {file("a.db", made_up_table(w, Basis::Predicted, 1)),
                                  file("b.db", made_up_table(w, Basis::Measured, 6)),
                                  file("c.db", made_up_table(w, Basis::Measured, 5)),
                                  file("d.db", made_up_table(w, Basis::Predicted, 9), "l4")};
  int number = 0;
  do {
    const fs::path output = dir / fmt::format("{}.db", ++number);
    for (int times = 0; times < 2; ++times) {
      merge_databases(inputs, output);
      const Database merged(output, Read);
      EXPECT_THAT(merged.tables(),
                  ElementsAre(testing::ResultOf(time_in, 5), testing::ResultOf(time_in, 9)));
      EXPECT_EQ(merged.trials(study()).size(), 8);
    }
  } while (std::ranges::next_permutation(inputs).found);
}

TEST_F(Merge, CanTakeOneGpusTables) {
  const Table table = made_up_table(sum_of("f32[64]"));
  const std::vector<Table> merged =
      merge_databases({file("a.db", table), file("b.db", table, "l4")}, dir / "out.db", "l4");
  ASSERT_EQ(merged.size(), 1);
  EXPECT_EQ(merged[0].target.name, "NVIDIA L4");
  EXPECT_THAT(input_error([&] { merge_databases({dir / "a.db"}, dir / "out.db", "L40"); }),
              HasSubstr("no results for \"L40\", only for \"NVIDIA H100"));
}

TEST_F(Merge, ANameMayHaveAnotherDefinitionOnAnotherGpu) {
  file("a.db", made_up_table(sum_of("f32[64]")));
  EXPECT_EQ(merge_databases({file("a.db", made_up_table(sum_of("f32[65]")), "l4")}, dir / "out.db")
                .size(),
            2);
}

TEST_F(Merge, SaysThatABundleWillNotDo) {
  dir.write("a.bundle", encode_bundle({}));
  EXPECT_THAT(input_error([&] { merge_databases({dir / "a.bundle"}, dir / "out.db"); }),
              HasSubstr("is a bundle"));
}

TEST_F(Merge, RefusesTwoDefinitionsUnderOneName) {
  const std::vector<fs::path> inputs = {file("a.db", made_up_table(sum_of("f32[64]"))),
                                        file("b.db", made_up_table(sum_of("f32[65]")))};
  EXPECT_THAT(input_error([&] { merge_databases(inputs, dir / "out.db"); }),
              testing::AllOf(HasSubstr("a.db"), HasSubstr("b.db")));
  EXPECT_FALSE(fs::exists(dir / "out.db"));
}

}  // namespace
}  // namespace redtune::test
