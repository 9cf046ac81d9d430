// Programs of the kinds that serving and training stacks ship, and the kernels that they get.
#include "ir/schedule/loop_nest.h"
#include "tests/support/rig.h"

namespace redtune::test {
namespace {

constexpr const char* kNearest = "y = argmin(sum((x[:, None] - c) ** 2, axis=-1), axis=-1)";

size_t kernel_count(const Workload& w, const Config& config) {
  return space_of(w).build(preferring(config)).schedule.kernels.size();
}

TEST(StoredConfigs, SayNoToDecisionsThatTheyLack) {
  const Workload w = workload("x: f32[1000, 16]; c: f32[64, 16]", kNearest);
  Space space = space_of(w);
  EXPECT_EQ(space.build(exactly({})).config.at("unroll_short"), Choice("no"));
  EXPECT_EQ(space.usual().config.at("unroll_short"), Choice("yes"));
}

TEST(UnrollShortAxes, IsOfferedOnlyWhereItSavesAKernel) {
  const Workload nearest = workload("x: f32[1000, 16]; c: f32[64, 16]", kNearest);
  EXPECT_EQ(kernel_count(nearest, {{"unroll_short", "no"}}), 2);
  EXPECT_EQ(kernel_count(nearest, {}), 1);
  EXPECT_THAT(
      refusal(workload("x: f32[1000, 16]", "y = sum(x, axis=1)"), {{"unroll_short", "yes"}}),
      HasSubstr("saves no kernel"));
}

TEST(UnrollShortAxes, DropsWhatItsResultsNoLongerNeed) {
  EXPECT_EQ(kernel_count(
                workload("x: f32[99, 1]", "y = x * argmax(x - min(x), axis=1, keepdims=True)"), {}),
            1);
}

TEST(MergeReductions, PointwiseWorkJoinsTheKernelWhoseResultsItReads) {
  const Workload w =
      workload("x: f32[256, 256]",
               "s = x / max(x, axis=1, keepdims=True); y = x / max(x, axis=0, keepdims=True)",
               R"("outputs": ["s", "y"])");
  EXPECT_THAT(print_loop_nest(space_of(w).usual().schedule), Not(HasSubstr("tmp")));
}

TEST(SplitAxes, LetsBlocksOfRowsJoinTheirScales) {
  const Workload w = workload(
      "x: f32[64, 256]",
      "b = reshape(x, (2, 32, 256)); y = reshape(b / max(b, axis=1, keepdims=True), (64, 256))");
  EXPECT_THAT(step(w, "SplitAxes", {{"split_axes", "no"}}).after, HasSubstr("//"));
  EXPECT_THAT(step(w, "SplitAxes", {{"split_axes", "yes"}}).after, Not(HasSubstr("//")));
  EXPECT_EQ(kernel_count(w, {}), 1);
}

TEST(MergeReductions, ATinyReductionDoesNotComeBetweenTwoPassesOverTheRows) {
  const Workload w = workload("x: f32[64, 4096]; t: f32[64, 1]",
                              "n = sum(t); l = logsumexp(x, axis=1, keepdims=True); loss = sum(l * "
                              "t) / n; y = exp(x - l) / n",
                              R"("outputs": ["loss", "y"])");
  const auto readers_of_x = [&](const char* fuse) {
    const Schedule schedule = space_of(w).build(exactly({{"fuse", fuse}})).schedule;
    return std::ranges::count_if(schedule.kernels, [&](const Kernel& kernel) {
      return print_loop_nest(schedule, kernel).find("x[") != std::string::npos;
    });
  };
  EXPECT_EQ(readers_of_x("large_first"), 1);
  EXPECT_EQ(readers_of_x("epilogues"), 2);
}

using ShortStages = OnEachBackend;
INSTANTIATE_ON_EACH_BACKEND(ShortStages);

TEST_P(ShortStages, MatchTheReferenceForEveryReducer) {
  const Workload w =
      workload("x: f32[70, 3, 5]",
               "a = x / sum(exp(x), axis=2, keepdims=True) - logsumexp(x, axis=1, keepdims=True); "
               "b = (a - mean(a, axis=1, keepdims=True)) * var(a, axis=1, keepdims=True) + prod(x, "
               "axis=2, keepdims=True); "
               "y = b - max(b, axis=2, keepdims=True) * min(b, axis=1, keepdims=True); "
               "i = argmax(x, axis=1, keepdims=True) + argmin(x, axis=2, keepdims=True)",
               R"("outputs": ["y", "i"])");
  EXPECT_EQ(rig().check(w, {{"unroll_short", "yes"}}), "");
}

}  // namespace
}  // namespace redtune::test
