#include <set>

#include "ir/schedule/loop_nest.h"
#include "ir/schedule/step_text.h"
#include "rules/presets/cinn.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

Workload row_sum(const std::string& type) { return workload("x: " + type, "y = sum(x, axis=1)"); }

TEST(Vectorize, WidensTheAxisThatIsContiguous) {
  const RuleEffect s = step(row_sum("bf16[32, 64]"), "Vectorize");
  EXPECT_THAT(s.before, HasSubstr("for r0 < 64\n"));
  EXPECT_THAT(s.after, HasSubstr("for r0 < 64 as serial 8 x vector 8\n"));
  EXPECT_THAT(step(workload("x: f32[32, 64]", "y = sum(x, axis=0)"), "Vectorize").after,
              HasSubstr("for s0 < 64 as serial 16 x vector 4\n"));
}

TEST(Vectorize, PeelsOddRowsAndSpansNarrowOnes) {
  EXPECT_THAT(step(row_sum("f16[8, 50257]"), "Vectorize").after, HasSubstr("kernel k0 (peeled)"));
  EXPECT_THAT(
      step(workload("x: f32[4096, 3]", "y = sum(x, axis=0)"), "Vectorize").after,
      HasSubstr("for s0 < 3 as serial 1 x vector 3\n    for r0 < 4096 as serial 1024 x vector 4"));
}

TEST(Vectorize, RefusesWidthsThatDoNotFit) {
  EXPECT_THAT(refusal(row_sum("f32[8, 64]"), {{"vector_num", 3}}), HasSubstr("2, 4, 8 or 16"));
  EXPECT_THAT(refusal(workload("x: f32[64, 1001]", "y = sum(x, axis=0)"), {{"vector_num", 4}}),
              HasSubstr("cannot be peeled"));
}

TEST(ReductionFactoring, OffersCinnsSplits) {
  const auto split = [](const std::string& type, const std::string& axes, i64 threads) {
    return step(workload("x: " + type, "y = sum(x, axis=" + axes + ")"), "ReductionFactoring",
                {{"vector_num", 1}, {"tree_reduce_num", threads}, {"reduce_inner_num", 1}});
  };
  EXPECT_THAT(split("f32[32, 64]", "1", 64).before, HasSubstr("for r0 < 64\n"));
  EXPECT_THAT(split("f32[32, 64]", "1", 64).after, HasSubstr("for r0 < 64 as thread 64\n"));
  EXPECT_THAT(split("f32[32, 64, 128]", "(1, 2)", 1024).after,
              HasSubstr("for r0 < 8192 as serial 8 x thread 1024\n"));
  EXPECT_THAT(split("f32[32, 64, 64, 64]", "(1, 2, 3)", 1024).after,
              HasSubstr("for r0 < 262144 as serial 256 x thread 1024\n"));
}

TEST(ReductionFactoring, RefusesLanesThatCannotCombine) {
  const Workload w = row_sum("f32[8, 65536]");
  EXPECT_THAT(refusal(w, {{"tree_reduce_num", 48}}), HasSubstr("power of two"));
  EXPECT_THAT(refusal(w, {{"tree_reduce_num", 2048}}), HasSubstr("at most 1024"));
  EXPECT_THAT(refusal(w, {{"reduce_inner_num", 64}}), HasSubstr("at most 32 vectors"));
}

TEST(AutoBind, SplitsKeptLoopsOverBlocksAndTheThreadsThatRemain) {
  const Workload w = workload("x: f32[16, 64, 256]", "y = sum(x, axis=2)");
  const RuleEffect s =
      step(w, "AutoBind", {{"tree_reduce_num", 32}, {"warp_num", 4}, {"spatial_inner_num", 2}});
  EXPECT_THAT(s.before, HasSubstr("for s0 < 1024\n"));
  EXPECT_THAT(s.after, HasSubstr("for s0 < 1024 as grid 128 x unroll 2 x thread 4\n"));
  EXPECT_THAT(step(w, "AutoBind", {{"tree_reduce_num", 64}, {"warp_num", 2}}).after,
              HasSubstr("for s0 < 1024 as grid 1024\n"));
}

TEST(AutoBind, RefusesBlocksThatDoNotHoldWholeRows) {
  const Workload w = row_sum("f32[64, 4096]");
  EXPECT_THAT(refusal(w, {{"tree_reduce_num", 128}, {"warp_num", 6}}),
              HasSubstr("cannot be made of rows of 128"));
  EXPECT_THAT(refusal(w, {{"spatial_inner_num", 16}}), HasSubstr("at most 8 rows"));
}

TEST(FlatTile, TakesOddRowsAndRefusesWholeVectors) {
  const RuleEffect s = step(row_sum("f16[4096, 33]"), "FlatTile");
  EXPECT_THAT(s.before, HasSubstr("kernel k0\n"));
  EXPECT_THAT(s.after, HasSubstr("kernel k0 (flat tile)\n"));
  EXPECT_THAT(refusal(row_sum("f16[4096, 32]"), {{"flat_tile", "yes"}}),
              HasSubstr("whole vectors"));
}

TEST(DeferInnerAxis, LeavesAShortInnerAxisToASecondKernel) {
  const RuleEffect s =
      step(workload("x: f16[16, 32, 7, 7]", "y = sum(x, axis=(0, 2, 3))"), "DeferInnerAxis");
  EXPECT_THAT(s.before, HasSubstr("for s0 < 32\n    for r0 < 16, r1 < 49"));
  EXPECT_THAT(s.after, HasSubstr("for s0 < 1568\n    for r0 < 16\n"));
  EXPECT_THAT(s.after, HasSubstr("kernel k0b\n  for s0 < 32\n    for r0 < 49\n"));
  EXPECT_THAT(refusal(row_sum("f32[8, 49]"), {{"defer_inner", "yes"}}),
              HasSubstr("between reduced"));
}

Config cinn_split(const char* combine) {
  return {{"vector_num", 1},
          {"tree_reduce_num", 1024},
          {"reduce_inner_num", 1},
          {"grid_combine", combine},
          {"grid_reduce_num", 8}};
}

TEST(GridSplit, MakesTheReducedAxisLoopByBlockByThread) {
  const RuleEffect s = step(row_sum("f32[256, 131072]"), "GridSplit", cinn_split("last_block"));
  EXPECT_THAT(s.before, HasSubstr("for r0 < 131072 as serial 128 x thread 1024\n"));
  EXPECT_EQ(s.after, R"(
kernel k0 (combine by last block)
  for s0 < 256 as grid 256
    for r0 < 131072 as serial 16 x grid 8 x thread 1024
      v0 <- sum(x[s0 * 131072 + r0])
    y[s0] = v0
)");
}

TEST(GridSplit, ASecondKernelMergesThePartialResults) {
  const std::string after =
      step(row_sum("f32[4, 131072]"), "GridSplit", cinn_split("second_kernel")).after;
  EXPECT_THAT(after, HasSubstr("[s0 * 8 + part] = v0\nkernel k0b\n  for s0 < 4\n    for r0 < 8\n"));
}

TEST(GridSplit, MakesNoPartialResultsOfPointwiseWork) {
  // Rows so few and long that a reduction of them is split, with a second kernel to merge.
  const Config config = {{"tree_reduce_num", 256}, {"grid_combine", "second_kernel"}};
  const auto factored = [&](const char* program) {
    const Workload w = workload("x: f32[4, 131072]", program);
    EXPECT_THAT(step(w, "ReductionFactoring", config).after, HasSubstr("thread 256")) << program;
    const Schedule schedule = space_of(w).build(exactly(config)).schedule;
    std::string steps;
    for (const Kernel& kernel : schedule.kernels)
      steps += print_steps(lower_kernel(schedule, kernel));
    return steps;
  };
  EXPECT_THAT(factored("y = sum(exp(x), axis=1)"),
              testing::AllOf(HasSubstr("combine"), HasSubstr("kernel k0b")));
  EXPECT_THAT(factored("y = exp(x)"),
              testing::AllOf(Not(HasSubstr("combine")), Not(HasSubstr("kernel k0b"))));
}

TEST(GridSplit, RefusesWhatTheTargetOrTheProgramRulesOut) {
  const Workload w = row_sum("f32[4, 131072]");
  EXPECT_EQ(refusal(w, cinn_split("cluster")), "");
  EXPECT_THAT(refusal(w, cinn_split("cluster"), "a100"), HasSubstr("the target has no clusters"));
  EXPECT_THAT(refusal(workload("x: f32[4, 131072]", kSoftmax), cinn_split("last_block")),
              HasSubstr("broadcast back"));
  EXPECT_THAT(refusal(row_sum("f32[1, 1024]"), cinn_split("last_block")), HasSubstr("one step"));
}

TEST(CacheRow, HoldsTheRowInRegistersByCoveringIt) {
  const RuleEffect s = step(workload("x: f32[4096, 4096]", kSoftmax), "CacheRow",
                            {{"tree_reduce_num", 128}, {"reduce_inner_num", 2}});
  EXPECT_THAT(s.before, HasSubstr("as serial 4 x unroll 2 x thread 128 x vector 4"));
  EXPECT_THAT(s.after, HasSubstr("kernel k0 (row packed in registers)"));
  EXPECT_THAT(s.after, HasSubstr("as unroll 8 x thread 128 x vector 4"));
}

TEST(CacheRow, RefusesHomesThatAreTooSmall) {
  const Workload w = workload("x: f32[4096, 262144]", kSoftmax);
  EXPECT_THAT(refusal(w, {{"row_cache", "registers"}}), HasSubstr("too long"));
  EXPECT_THAT(refusal(w, {{"row_cache", "shared"}}), HasSubstr("bytes of shared memory"));
}

TEST(CinnHeuristic, FollowsItsFourSteps) {
  EXPECT_EQ(cinn_tile({4096, 4096}, 132), (CinnTile{32, 1024, 1, 1, 4}));
  EXPECT_EQ(cinn_tile({1 << 21, 8}, 132), (CinnTile{8, 32, 4, 1, 1}));
  EXPECT_EQ(cinn_tile({1, 1 << 24}, 132), (CinnTile{32, 1024, 1, 90, 1}));
  EXPECT_EQ(cinn_tile({1 << 22, 8, false}, 132), (CinnTile{8, 1, 1, 1, 1}));
  EXPECT_EQ(cinn_tile({8, 1 << 17, true, true}, 132).grid_reduce_num, 1);
}

TEST(CinnHeuristic, IsAPointOfOurSpace) {
  const Workload w = workload("x: f32[16777216]", "y = sum(x)");
  Space space = space_of(w);
  EXPECT_THAT(print_loop_nest(cinn_default(space).schedule),
              HasSubstr("x grid 90 x thread 1024\n"));
}

TEST(Space, RandomSchedulesReachEveryFamilyAndWayOfCombining) {
  const std::vector<Workload> workloads = {
      row_sum("f16[512, 33]"),
      row_sum("f16[4, 50257]"),
      workload("x: f32[4096, 256]", "y = sum(x, axis=0)"),
      workload("x: f32[4096, 3]", "y = sum(x, axis=0)"),
      workload("x: f32[8, 4096]", "y = sum(x, axis=0)"),
      workload("x: f32[8, 16, 196]", "y = var(x, axis=(0, 2))"),
      workload("x: f32[8, 40]; z: f32[9, 40]", "y = sum(x, 1); w = sum(z, 1)",
               R"("outputs": ["y", "w"])"),
      workload("x: f32[8, 2, 40]", "y = max(sum(x, axis=2), axis=1)"),
      workload("x: bf16[8, 8192]", kSoftmax),
      workload("x: bf16[300, 2**20]", kSoftmax),
      workload("x: f32[64, 512]",
               "c = x / sum(x, axis=1, keepdims=True); y = sum(c, axis=0); g = max(reshape(c, (64, "
               "16, 32)), axis=2)",
               R"("outputs": ["y", "g"])")};
  std::set<std::string> traits;
  for (const Workload& w : workloads) {
    Space space = space_of(w);
    for (u64 seed = 0; seed < 60; ++seed) {
      Random random(seed);
      const Candidate candidate = space.sample(random);
      traits.merge(traits_of(candidate.schedule));
      ASSERT_EQ(print_loop_nest(space.build(exactly(candidate.config)).schedule),
                print_loop_nest(candidate.schedule));
    }
  }
  EXPECT_THAT(
      traits,
      testing::UnorderedElementsAre(
          "polled", "row across the grid", "tiered row", "shared launch", "following", "lanes",
          "block", "flat tile", "peeled stream", "column tile", "thread per output",
          "narrow column", "reduced, kept, reduced", "cluster", "last block", "second kernel",
          "packed row", "widened row", "shared row", "reloaded row", "row across a cluster",
          "statistics, then apply", "rows and columns", "groups", "compensated"));
}

}  // namespace
}  // namespace redtune::test
