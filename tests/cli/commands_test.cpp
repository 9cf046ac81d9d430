#include "frontend/npy.h"
#include "ir/stored/json.h"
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
  dir.output("import a.json --db b.db");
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

TEST_F(Commands, ExplainShowsEachRuleAndTheSource) {
  write_rows();
  const std::string text = dir.output("explain job.json --cuda --target h100");
  for (const char* part :
       {"## AutoInline", "## AlignIterSpace", "## Vectorize", "## ReductionFactoring",
        "## AutoBind", "## GridSplit", "## Launches", "__global__"})
    EXPECT_THAT(text, HasSubstr(part));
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
                   "no shape in its dims' ranges is valid");
}

TEST_F(Commands, VerifySaysWhenItCannotCompareBatches) {
  dir.write("job.json", job_text("x: f32[M, 2, 3]", "y = reshape(sum(x, axis=2), -1)",
                                 R"("dims": {"M": [1, 4]}, "invariant_over": ["M"])"));
  tune("a.db");
  const std::string text = dir.output("verify --db a.db --backend cpu");
  EXPECT_THAT(text, HasSubstr("0 batch sizes compared"));
  EXPECT_THAT(text, HasSubstr("invariance over M was not checked"));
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

TEST_F(Commands, ResultsOfAnotherToolchainAreMarkedStale) {
  write_rows();
  tune("a.db");
  EXPECT_THAT(dir.output("query w M=1 --db a.db"), Not(HasSubstr("stale")));
  Json table = Json::parse(dir.output("export --db a.db --format json -o -"));
  table["workloads"][0]["toolchain"]["nvrtc"] = "11.8";
  dir.write("old.json", table.dump());
  dir.output("import old.json --db b.db");
  EXPECT_THAT(dir.output("query w M=1 --db b.db"), HasSubstr("stale     NVRTC was 11.8"));
}

TEST_F(Commands, CinnFilesHaveItsLayoutAndNoBucketTwice) {
  dir.write("job.json", job_text("x: f32[R, 512]", "y = sum(x, axis=0)",
                                 R"("dims": {"R": [100, 5000000000]})"));
  tune("a.db");
  dir.output("export --db a.db --format cinn -o root");
  EXPECT_THAT(
      dir.read("root/NVGPU_NVIDIA_H100_80GB_HBM3/R_S_EREBE/Rdynamic_Sstatic.json"),
      testing::MatchesRegex(
          R"(\{"bucketInfo":\{"dimension":\[\{"lowerBound":100,"upperBound":2147483647,"iterType":"R","isDynamic":true\},)"
          R"(\{"lowerBound":512,"upperBound":512,"iterType":"S"\}\]\},)"
          R"("tileConfig":\{"warpNum":"[0-9]+","treeReduceNum":"[0-9]+","spatialInnerNum":"[0-9]+"\}\}.)"));
  dir.write("job.json", job_text("x: f16[R, 512]", "y = max(x, axis=0)",
                                 R"("name": "v", "dims": {"R": [1, 200]})"));
  tune("a.db");
  expect_bad_input("export --db a.db --format cinn -o other",
                   "\"v\" and \"w\" claim the same bucket");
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
}

}  // namespace
}  // namespace redtune::test
