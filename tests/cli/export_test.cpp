#include <sys/stat.h>

#include "search/trial_runner.h"
#include "tests/support/command.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

class Export : public testing::Test {
 protected:
  /// Publishes a table with a made-up trial for each of `trials`.
  void store(const Workload& w, const std::map<double, Config>& trials = {}) {
    const Table table = made_up_table(w);
    Database database(dir / "a.db", Database::Mode::Write);
    database.publish(table);
    const std::string point = w.signature.describe(table.entries[0].domain.typical);
    for (const auto& [time_us, config] : trials)
      database.add_trials(study_of(table), {{"", point, config, "", TrialStatus::Ok, time_us}});
  }
  static Workload rows() { return workload("x: f32[4096, 64]", "y = sum(x, axis=1)"); }
  static Config tile(i64 warps, i64 threads) {
    return {{"warp_num", warps},      {"tree_reduce_num", threads}, {"vector_num", 1},
            {"grid_combine", "none"}, {"spatial_inner_num", 1},     {"flat_tile", "no"}};
  }
  std::string json_to(const std::string& path) {
    return dir.output("export --db a.db --format json -o " + path);
  }
  Result to_cinn() { return dir.run("export --db a.db --format cinn -o root"); }
  std::string cinn_file(const std::string& name) {
    return dir.read("root/NVGPU_NVIDIA_H100_80GB_HBM3/" + name);
  }

  TestDirectory dir;
};

TEST_F(Export, AppendsToADescriptorThatTheShellOpened) {
  store(rows());
  dir.write("log", "earlier\n");
  json_to("/dev/stdout >> log");
  json_to("/dev/fd/3 3>> log");
  const std::string table = json_to("-");
  EXPECT_EQ(dir.read("log"), "earlier\n" + table + table);
}

TEST_F(Export, KeepsTheModeOfTheFileThatItReplaces) {
  store(rows());
  for (const mode_t mode : {0600, 0664}) {
    dir.write("table.json", "old");
    ASSERT_EQ(chmod((dir / "table.json").c_str(), mode), 0);
    json_to("table.json");
    EXPECT_EQ(static_cast<mode_t>(std::filesystem::status(dir / "table.json").permissions()), mode);
    EXPECT_EQ(dir.read("table.json"), json_to("-"));
  }
}

TEST_F(Export, WritesThroughLinksEvenIfTheyDangle) {
  store(rows());
  make_folder(dir / "links");
  std::filesystem::create_symlink("second", dir / "links/first");
  std::filesystem::create_symlink("../table.json", dir / "links/second");
  for (const char* state : {"dangling", "whole"}) {
    json_to("links/first");
    EXPECT_EQ(dir.read("table.json"), json_to("-")) << state;
    EXPECT_TRUE(is_symlink(dir / "links/first") && is_symlink(dir / "links/second")) << state;
    dir.write("table.json", "old");
  }
  std::filesystem::create_symlink("loop", dir / "loop");
  EXPECT_THAT(dir.run("export --db a.db --format json -o loop").err,
              HasSubstr("cannot write loop"));
}

TEST_F(Export, CinnGetsTheFastestTrialWithOneThreadARow) {
  store(rows(),
        {{1, tile(2, 64)}, {2, tile(4, 32)}, {3, tile(4, 8)}, {4, tile(2, 1)}, {5, tile(4, 1)}});
  EXPECT_THAT(to_cinn().err, Not(HasSubstr("left out")));
  EXPECT_THAT(cinn_file("S_R_EREBE/Sstatic_Rstatic.json"),
              HasSubstr(R"({"warpNum":"2","treeReduceNum":"1","spatialInnerNum":"1"})"));
}

TEST_F(Export, CinnGetsTheNearestSafeTileWhereNoTrialIsSafe) {
  store(workload("x: f32[S, 65536]", "y = sum(x, axis=1)", R"("dims": {"S": [100, 200]})"),
        {{1, tile(8, 256)}});
  EXPECT_THAT(to_cinn().err, testing::AllOf(HasSubstr("in 1 of 1 buckets no trial is safe"),
                                            HasSubstr("slower than CINN's default")));
  EXPECT_THAT(
      cinn_file("S_R_EREBE/Sdynamic_Rstatic.json"),
      testing::MatchesRegex(
          R"(\{"bucketInfo":\{"dimension":\[\{"lowerBound":100,"upperBound":200,"iterType":"S","isDynamic":true\},)"
          R"(\{"lowerBound":65536,"upperBound":65536,"iterType":"R"\}\]\},)"
          R"("tileConfig":\{"warpNum":"[0-9]+","treeReduceNum":"1","spatialInnerNum":"[0-9]+"\}\}.)"));
}

TEST_F(Export, CinnsBoundsEndAt32Bits) {
  store(workload("x: f32[S, 8]", "y = sum(x, axis=1)", R"("dims": {"S": [100, 3000000000]})"));
  EXPECT_THAT(to_cinn().err, HasSubstr("1 of 2 buckets are left out: CINN's extents"));
  EXPECT_THAT(cinn_file("S_R_EREBE/Sdynamic_Rstatic.json"),
              HasSubstr(R"("lowerBound":100,"upperBound":2147483647,)"));
}

TEST_F(Export, CinnGetsNoColumnReduction) {
  store(workload("x: f32[64, 512]", "y = sum(x, axis=0)"), {{1, tile(4, 1)}});
  const Result result = to_cinn();
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("\"w\" is left out: CINN ignores the tile of a column"));
  EXPECT_TRUE(is_empty(dir / "root"));
}

TEST_F(Export, CinnGetsNoBucketTwice) {
  store(rows());
  store(workload("x: f16[4096, 64]", "y = max(x, axis=1)", R"("name": "v")"));
  const Result result = to_cinn();
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("\"v\" and \"w\" claim the same bucket"));
}

}  // namespace
}  // namespace redtune::test
