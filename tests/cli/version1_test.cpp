// Files that version 1 wrote. Every later release must open them, so they are never regenerated.
#include "database/bundle.h"
#include "database/json_table.h"
#include "ir/stored/json.h"
#include "search/trial_runner.h"
#include "tests/support/command.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

void copy_fixtures(const TestDirectory& dir) {
  std::filesystem::copy(REDTUNE_SOURCE_DIR "/tests/fixtures/version1", dir / "");
}

TEST(Version1, TheDatabaseBundleAndTableOpenWhole) {
  const TestDirectory dir;
  copy_fixtures(dir);
  dir.output("import table.json --db imported.db");
  const Json stored = Json::parse(dir.read("table.json")).at("entries");
  for (const char* file : {"database.db", "kernels.bundle", "imported.db"}) {
    const std::string exported = dir.output(fmt::format("export --db {} --format json -o -", file));
    EXPECT_EQ(Json::parse(exported).at("entries"), stored) << file;
  }
  const Database database(dir / "database.db", Database::Mode::Read);
  for (const Table& table : database.tables())
    EXPECT_EQ(database.trials(study_of(table)).size(), 10);
}

TEST(Version1, KernelsThatPredateANumericalFixAreCalledStale) {
  const TestDirectory dir;
  const auto store = [&](const char* file, const char* program, int arithmetic) {
    Table table = made_up_table(workload("x: f32[4, 64]", program));
    table.arithmetic = arithmetic;
    dir.write(file, encode_bundle({table}));
  };
  store("old_exp", "y = sum(exp(x), axis=1)", 1);
  store("new_exp", "y = sum(exp(x), axis=1)", kArithmeticVersion);
  store("old_argmax", "y = argmax(x, axis=1)", 1);
  store("new_argmax", "y = argmax(x, axis=1)", kArithmeticVersion);
  const auto predates = HasSubstr("predate a numerical fix");
  EXPECT_THAT(dir.output("query w --db old_exp"), predates);
  EXPECT_THAT(dir.output("query w --db new_exp"), Not(predates));
  EXPECT_THAT(dir.output("query w --db old_argmax"), Not(predates));
  EXPECT_THAT(dir.output("diff old_exp new_exp"), HasSubstr("the old kernels are stale"));
  EXPECT_EQ(dir.run("diff old_exp new_exp --same-order").status, 1);
  EXPECT_EQ(dir.run("diff old_argmax new_argmax --same-order").status, 0);

  copy_fixtures(dir);
  for (const Table& table : read_tables(dir / "kernels.bundle")) EXPECT_EQ(table.arithmetic, 1);
}

TEST(Version1, AConfigThatIsNoLongerLegalGetsTheNearestSchedule) {
  const TestDirectory dir;
  Table table = made_up_table(workload("x: i64[4, 64]", "y = mean(x, axis=1)"));
  table.entries[0].config["grid_combine"] = "last_block";
  table.entries[0].config["tree_reduce_num"] = 64;
  dir.write("old.json", encode_json_table({table}));
  const Result old = dir.run("import old.json --db old.db");
  EXPECT_EQ(old.status, 0);
  EXPECT_THAT(old.err, HasSubstr("takes the nearest schedule"));
  table.toolchain.redtune = "1.1.0";
  dir.write("new.json", encode_json_table({table}));
  EXPECT_EQ(dir.run("import new.json --db new.db").status, 2);
}

TEST(Version1, ItsConfigsStillGiveRightKernels) {
  const TestDirectory dir;
  copy_fixtures(dir);
  EXPECT_THAT(dir.output("verify --db kernels.bundle --backend cpu --max-bytes 100kB"),
              testing::MatchesRegex("rmsnorm: right.*sum_all_64k: right.*"));
}

}  // namespace
}  // namespace redtune::test
