#include "database/json_table.h"
#include "frontend/npy.h"
#include "ir/stored/json.h"
#include "search/trial_runner.h"
#include "tests/support/command.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

class Commands : public testing::Test {
 protected:
  void tune(const std::string& database, const std::string& flags = "--target h100 --trials 2") {
    dir.output(fmt::format("tune job.json --db {} {}", database, flags));
  }
  void expect_bad_input(const std::string& arguments, const std::string& message) {
    const Result result = dir.run(arguments);
    EXPECT_EQ(result.status, 2) << arguments;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
  void write_rows(const std::string& more = "") {
    dir.write("job.json",
              job_text("x: f32[M, 3]", "y = sum(x, axis=1)", R"("dims": {"M": [1, 64]})" + more));
  }

  TestDirectory dir;
};

TEST_F(Commands, PredictedTuningSaysSoAndDependsOnlyOnItsArguments) {
  write_rows();
  const Result result = dir.run("tune job.json --db a.db --target l4 --trials 12");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("all times are predicted"));
  EXPECT_THAT(result.out, Not(HasSubstr("measured")));
  tune("b.db", "--target l4 --trials 3 --seed 5");
  tune("b.db", "--target l4 --trials 12 --budget 0.01");
  EXPECT_EQ(dir.output("export --db a.db --format json -o -"),
            dir.output("export --db b.db --format json -o -"));
}

TEST_F(Commands, QuerySaysWhetherABucketMatched) {
  write_rows();
  tune("a.db");
  const Json entry = Json::parse(dir.output("query w M=64 --db a.db --json"));
  EXPECT_EQ(entry["match"], "bucket");
  EXPECT_EQ(entry["basis"], "predicted");
  EXPECT_THAT(dir.output("query w M=65 --db a.db"), HasSubstr("fallback"));
  expect_bad_input("query w --db a.db", "give M=VALUE");
  expect_bad_input("query w M=1 --db missing.db", "does not exist");
  tune("a.db", "--target t4 --trials 2");
  EXPECT_THAT(dir.output("query w M=1 --db a.db --target t4"), HasSubstr("Tesla T4"));
}

TEST_F(Commands, ExportImportExportGivesIdenticalFiles) {
  write_rows();
  tune("a.db", "--target h100 --trials 12");
  dir.output("export --db a.db --format json -o a.json");
  EXPECT_EQ(dir.run("import a.json --db b.db").err, "");
  EXPECT_EQ(dir.output("export --db b.db --format json -o -"), dir.read("a.json"));
  EXPECT_EQ(dir.output("export --db b.db --format bundle -o -"),
            dir.output("export --db a.db --format bundle -o -"));
  expect_bad_input("export --db a.db --format json -o a.db", "the database itself");
}

TEST_F(Commands, RunInfersDimsAndVerifyAgrees) {
  write_rows();
  tune("a.db");
  const std::array<float, 6> x = {1, 2, 3, 4, 5, 6};
  const std::array<float, 2> y = {6, 15};
  dir.write("x.npy",
            encode_npy({DType::F32, {2, 3}, {reinterpret_cast<const char*>(x.data()), sizeof(x)}}));
  for (const char* flags : {"", "--db a.db", "--random-schedule 3"}) {
    std::filesystem::remove_all(dir / "é out");
    dir.output(fmt::format("run job.json --inputs . --outputs 'é out' --backend cpu {}", flags));
    EXPECT_EQ(decode_npy(dir.read("é out/y.npy")).bytes,
              std::string(reinterpret_cast<const char*>(y.data()), sizeof(y)));
  }
  expect_bad_input("run job.json --inputs . --outputs out --dim M=3", "x has the shape [2, 3]");
  EXPECT_THAT(dir.output("verify --db a.db --backend cpu"), HasSubstr("w: right"));
}

TEST_F(Commands, ExplainShowsEachRuleTheStepsAndTheSource) {
  write_rows();
  const std::string text = dir.output("explain job.json --cuda --target h100");
  for (const char* part : {"## AutoInline", "## AlignIterSpace", "## Vectorize",
                           "## ReductionFactoring", "## AutoBind", "## GridSplit"})
    EXPECT_THAT(text, HasSubstr(part));
  const auto section = [&](const std::string& title) {
    const size_t start = text.find("\n## " + title + "\n");
    return start == std::string::npos ? ""
                                      : text.substr(start, text.find("\n## ", start + 1) - start);
  };
  EXPECT_THAT(section("Steps"), testing::ContainsRegex("kernel k0.*update sum.*store y"));
  EXPECT_THAT(section("Launches"), HasSubstr("k0: grid ("));
  EXPECT_THAT(section("CUDA"), HasSubstr("k0(const f32* in_x, f32* out_y"));
  EXPECT_THAT(dir.output("explain job.json --target h100"), Not(HasSubstr("in_x")));
}

TEST_F(Commands, ImportWarnsOfAKeyThatNoRuleAsksFor) {
  dir.write("job.json", job_text("x: f32[8, 4]", "y = sum(x, axis=1)"));
  tune("a.db");
  Json table = Json::parse(dir.output("export --db a.db --format json -o -"));
  table["entries"][0]["config"]["warpnum"] = 2;
  dir.write("a.json", table.dump());
  const Result result = dir.run("import a.json --db b.db");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.err,
            "warning: \"w\": \"warpnum\" is no decision of this schedule, and is ignored; did you "
            "mean \"warp_num\"?\n");
}

TEST_F(Commands, ImportNeverSilentlyDropsTheSchedulesOfATwin) {
  const Table first = made_up_table(workload("x: f32[4096, 64]", "y = sum(x, axis=1)"));
  Table twin = first;
  twin.workload = "v";
  dir.write("same.json", encode_json_table({first, twin}));
  EXPECT_EQ(dir.run("import same.json --db a.db").err, "");
  twin.entries[0].config = {{"tree_reduce_num", 2}};
  dir.write("both.json", encode_json_table({first, twin}));
  expect_bad_input("import both.json --db a.db", R"("v" and "w" have one definition)");
  dir.write("twin.json", encode_json_table({twin}));
  EXPECT_THAT(dir.run("import twin.json --db a.db").err,
              HasSubstr(R"("w" has the definition of "v")"));
  dir.write("none.json", encode_json_table({}));
  expect_bad_input("import none.json --db a.db", "none.json: it has no entries");
}

TEST_F(Commands, TuneSaysWhatItCannotDeliver) {
  dir.write("job.json", job_text("x: f32[M, 3]", "y = sum(x, axis=1) / M",
                                 R"("dims": {"M": [1, 4]}, "invariant_over": ["M"])"));
  dir.write("shapes.jsonl", R"({"workload": "other", "dims": {}})");
  const Result result =
      dir.run("tune job.json --db a.db --target h100 --trials 2 --budget 1 --shapes shapes.jsonl");
  EXPECT_EQ(result.status, 0);
  for (const char* warning : {"w: the program itself depends on M", "has no line for any workload",
                              "--budget does not limit predictions"})
    EXPECT_THAT(result.err, HasSubstr(warning));
  EXPECT_THAT(result.out, HasSubstr("not invariant"));
  EXPECT_THAT(result.out, Not(HasSubstr("invariance costs")));
}

TEST_F(Commands, SparseValidShapesTuneAndExplain) {
  dir.write("job.json", job_text("x: f32[N]", "y = sum(x.reshape(-1, 768), axis=1)",
                                 R"("dims": {"N": [1, 100000]})"));
  tune("a.db");
  EXPECT_THAT(dir.output("query w N=1536 --db a.db"), Not(HasSubstr("fallback")));
  EXPECT_THAT(dir.output("explain job.json --db a.db"), HasSubstr("at N=768"));
  expect_bad_input("explain job.json --db a.db --dim N=769", "cannot reshape");
  expect_bad_input("tune job.json --db a.db --target h100 --max-bytes 1000", "see --max-bytes");
}

TEST_F(Commands, ReplayPrintsTheRegretAfterEachMeasurement) {
  const Workload w = workload("x: f32[4096, 256]", "y = sum(x, axis=1)");
  const Table table = made_up_table(w);
  {
    Database database(dir / "a.db", Database::Mode::Write);
    database.publish(table);
    // The exhaustive strategy goes in the order of the configs, not of the record.
    for (const auto& [warps, time_us] : {std::pair(8, 2.0), {4, 8.0}, {2, 3.0}, {1, 4.0}})
      database.add_trials(
          study_of(table),
          {{"", "", {{"tree_reduce_num", 32}, {"warp_num", warps}}, "", TrialStatus::Ok, time_us}});
  }
  dir.output("export --db a.db --format trials -o trials.jsonl");
  EXPECT_EQ(dir.output("replay trials.jsonl --strategy exhaustive --measurements 5"),
            "measurements,regret,worst\n1,2.0000,2.0000\n2,1.5000,1.5000\n3,1.5000,1.5000\n"
            "4,1.0000,1.0000\n5,1.0000,1.0000\n");
  dir.write("bad.jsonl", R"({"format": "redtune-trials"})");
  expect_bad_input("replay bad.jsonl", "record 1: \"version\" is missing");
}

TEST_F(Commands, TrialsOfAScanReplayAndTrain) {
  const Table table = made_up_table(workload("x: f32[4096, 256]", "y = cumsum(x, axis=1)"));
  {
    Database database(dir / "a.db", Database::Mode::Write);
    database.publish(table);
    database.add_trials(study_of(table),
                        {{"", "", table.entries[0].config, "", TrialStatus::Ok, 2}});
  }
  dir.output("export --db a.db --format trials -o trials.jsonl");
  EXPECT_THAT(dir.output("replay trials.jsonl --measurements 1"), HasSubstr("1,1.0000,1.0000"));
  EXPECT_THAT(dir.output("train trials.jsonl --steps 10 -o -"), HasSubstr("networks"));
}

TEST_F(Commands, BadUsageAndBadJobsGiveStatusTwoAndCreateNothing) {
  dir.write("job.json", job_text("x: f32[4]", "y = sum(z)"));
  expect_bad_input("tune job.json --db a.db", "job.json: workload \"w\", line 1");
  write_rows();
  expect_bad_input("tune job.json", "--db");
  expect_bad_input("tune job.json --db a.db --only nothing", "matches no workload");
  expect_bad_input("tune job.json --db a.db --target gtx", "unknown target");
  expect_bad_input("tune job.json --db a.db --shard 2/2", "I from 0");
  EXPECT_FALSE(std::filesystem::exists(dir / "a.db"));
}

TEST_F(Commands, DeepJsonIsRefusedInEveryKindOfFile) {
  write_rows();
  const std::string nest = std::string(500'000, '[') + std::string(500'000, ']');
  dir.write("deep.json", R"({"format": )" + nest + R"(, "workload": "w"})");
  for (const char* command :
       {"tune deep.json --db a.db", "tune job.json --db a.db --shapes deep.json",
        "tune job.json --db a.db --target deep.json", "tune job.json --db a.db --model deep.json",
        "import deep.json --db a.db", "train deep.json -o model.json"})
    expect_bad_input(command, "more than 200 levels deep");
}

TEST_F(Commands, AnEndlessFileIsRefusedUnderACapOnMemory) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer needs unlimited address space";
#endif
  const Result result = dir.run("import /dev/zero --db a.db", "ulimit -v 500000");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("/dev/zero is too large"));
}

TEST_F(Commands, ARangeWithoutAValidShapeIsABadJob) {
  dir.write("job.json", job_text("x: f32[M]", "y = x[9]", R"("dims": {"M": [1, 8]})"));
  expect_bad_input("tune job.json --db a.db --target h100",
                   "no shape in its dims' ranges is valid; at M=1, the index 9 is outside");
}

TEST_F(Commands, VerifySaysWhenItCannotCompareBatches) {
  dir.write("job.json", job_text("x: f32[M, 2, 3]", "y = reshape(sum(x, axis=2), -1)",
                                 R"("dims": {"M": [1, 4]}, "invariant_over": ["M"])"));
  tune("a.db");
  const std::string text = dir.output("verify --db a.db --backend cpu");
  EXPECT_THAT(text, HasSubstr("0 batch sizes compared"));
  EXPECT_THAT(text, HasSubstr("invariance over M was not checked"));
}

TEST_F(Commands, VerifyDoesNotPassWhatItCouldNotRun) {
  write_rows();
  tune("a.db");
  const Result result = dir.run("verify --db a.db --backend cpu --max-bytes 8");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, testing::AllOf(HasSubstr("NOT CHECKED"), HasSubstr("--max-bytes")));
}

TEST_F(Commands, DiffFailsOnARedefinitionEvenIfOnlyTheNewOneIsMeasured) {
  dir.write(
      "old.json",
      encode_json_table({made_up_table(workload("x: f32[64]", "y = sum(x)"), Basis::Predicted)}));
  dir.write("new.json", encode_json_table({made_up_table(workload("x: f32[64]", "y = max(x)"))}));
  EXPECT_EQ(dir.run("diff old.json new.json --max-slowdown 5").status, 1);
}

TEST_F(Commands, DiffFailsOnSlowdownsAndChangedOrders) {
  dir.write("job.json", job_text("x: f32[64, 4096]", "y = sum(x, axis=1)"));
  tune("a.db");
  Json table = Json::parse(dir.output("export --db a.db --format json -o -"));
  table["entries"][0]["time_us"] = 1.1 * table["entries"][0]["time_us"].get<double>();
  dir.write("slower.json", table.dump());
  EXPECT_THAT(dir.output("diff a.db slower.json --same-order --max-slowdown 11"),
              HasSubstr("(+10.0%)\n"));
  EXPECT_EQ(dir.run("diff a.db slower.json --max-slowdown 9").status, 1);
  table["entries"][0]["config"] = {{"tree_reduce_num", 2}};
  dir.write("other.json", table.dump());
  EXPECT_THAT(dir.output("diff a.db other.json"), HasSubstr("order of summation changed"));
  EXPECT_EQ(dir.run("diff a.db other.json --same-order").status, 1);
}

TEST_F(Commands, ATableThatReachesTheLargestDimEqualsItself) {
  const Workload w =
      workload("x: f32[M]", "y = sum(x)", R"("dims": {"M": [1, 4611686018427387904]})");
  Table table = made_up_table(w, Basis::Measured, 5, kMaxDimValue / 2);
  table.entries[0].domain.bucket = {{1, kMaxDimValue - 1}};
  table.entries[1].domain = {{{kMaxDimValue, kMaxDimValue}}, {kMaxDimValue}, false, {kMaxDimValue}};
  for (Entry& entry : table.entries) entry.config = {};
  dir.write("a.json", encode_json_table({table}));
  EXPECT_THAT(dir.output("diff a.json a.json --same-order"), Not(HasSubstr("changed")));
}

TEST_F(Commands, ResultsOfAnotherToolchainAreMarkedStale) {
  write_rows();
  tune("a.db");
  EXPECT_THAT(dir.output("query w M=1 --db a.db"), Not(HasSubstr("stale")));
  Json table = Json::parse(dir.output("export --db a.db --format json -o -"));
  table["workloads"][0]["toolchain"]["nvrtc"] = "11.8";
  dir.write("old.json", table.dump());
  dir.output("import old.json --db b.db");
  EXPECT_THAT(dir.output("query w M=1 --db b.db"), HasSubstr("stale     NVRTC was 11.8"));
  table["workloads"][0]["toolchain"]["redtune"] = "1.0.5";
  dir.write("old.json", table.dump());
  dir.output("import old.json --db b.db");
  EXPECT_THAT(dir.run("query w M=1 --db b.db", "export REDTUNE_NVRTC=missing").out,
              HasSubstr("redtune was 1.0.5"));
}

TEST_F(Commands, TheReportKeepsUserTextAsText) {
  write_rows(R"x(, "name": "<script>alert('x')</script>")x");
  tune("a.db");
  dir.sql("a.db",
          "UPDATE trials SET time_us = NULL, status = 'wrong', message = '<img src=x>' WHERE "
          "created_us = (SELECT min(created_us) FROM trials)");
  const std::string page = dir.output("report --db a.db -o -");
  for (const char* part : {"&#60;script&#62;alert(&#39;x&#39;)", "&#60;img src=x&#62;", "<rect",
                           "<polyline", "kernel k0", "KERNEL("})
    EXPECT_THAT(page, HasSubstr(part));
  for (const char* part : {"<script", "<img", "http://", "https://"})
    EXPECT_THAT(page, Not(HasSubstr(part)));
  EXPECT_LT(page.find("1 kernel, moving about"), page.find("<svg"));
  EXPECT_THAT(page, HasSubstr("schedules, bucket by bucket</summary><details>"));
}

TEST(Explain, ASummaryGivesTheTrafficAndTheReasonForEachKernel) {
  const TestDirectory dir;
  dir.write("job.json",
            job_text("x: f32[4096, 4096]", "y = x[::-1] + 1", R"("in_place": {"y": "x"})"));
  EXPECT_THAT(
      dir.output("explain job.json --summary"),
      testing::MatchesRegex("# w on [^\n]*\n2 kernels, moving about 2\\.[01].x the 134 MB[^\n]*\n"
                            "  k0: [^\n]*\n  k1: [^\n]*it copies y into place[^\n]*\n"));
}

TEST(Explain, TheSearchForEachElementsRunCountsAsCached) {
  const TestDirectory dir;
  dir.write("job.json", job_text("x: f32[2**22]; o: i64[100000]",
                                 "y = x - max(x, axis=0, offsets=o, keepdims=True)"));
  EXPECT_THAT(dir.output("explain job.json --summary"),
              testing::ContainsRegex("moving about [1-6]\\."));
}

}  // namespace
}  // namespace redtune::test
