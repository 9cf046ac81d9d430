// Programs of the kinds that serving and training stacks ship, and the kernels that they get.
#include <fmt/ranges.h>

#include "ir/schedule/dataflow.h"
#include "ir/schedule/loop_nest.h"
#include "rules/rewrite.h"
#include "tests/support/rig.h"

namespace redtune::test {
namespace {

constexpr const char* kNearest = "y = argmin(sum((x[:, None] - c) ** 2, axis=-1), axis=-1)";

constexpr const char* kNAndY = R"("outputs": ["n", "y"])";

size_t kernel_count(const Workload& w, const Config& config) {
  return space_of(w).build(preferring(config)).schedule.kernels.size();
}

std::ptrdiff_t readers_of(const std::string& name, const Workload& w, const Config& config) {
  const Schedule schedule = space_of(w).build(exactly(config)).schedule;
  const auto buffer =
      std::ranges::find(schedule.buffers, name, &Buffer::name) - schedule.buffers.begin();
  return std::ranges::count_if(schedule.kernels, [&](const Kernel& kernel) {
    return reads(schedule, kernel, static_cast<BufferId>(buffer));
  });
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

TEST(UnrollShortAxes, MergesSplitsInOneLaunchWithNoWorkspace) {
  const Workload w = workload(
      "o: f32[512, 16, 128]; l: f32[512, 16]",
      "n = logsumexp(l, axis=1); y = sum(o * exp(l - n[:, None])[:, :, None], axis=1)", kNAndY);
  const Config alike = {{"warp_num", 8}, {"k1.warp_num", 8}};
  const Plan plan = generate(space_of(w).build(preferring(alike)).schedule).plan;
  EXPECT_EQ(plan.launches.size(), 1);
  EXPECT_EQ(plan.workspace_bytes, 0);
}

TEST(UnrollShortAxes, CountsItsManyLoadsAmongTheRegisters) {
  const Workload w = workload("x: f32[4096, 4, 32]; z: f32[4096, 512]",
                              "y = z * sum(max(x, axis=2), axis=1)[:, None]");
  const auto with_rows = [&](i64 rows) {
    return refusal(
        w, {{"unroll_short", "yes"}, {"tree_reduce_num", 128}, {"spatial_inner_num", rows}});
  };
  EXPECT_EQ(with_rows(1), "");
  EXPECT_THAT(with_rows(8), HasSubstr("registers"));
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
  EXPECT_EQ(readers_of("x", w, {{"fuse", "large_first"}}), 1);
  EXPECT_EQ(readers_of("x", w, {{"fuse", "epilogues"}}), 2);
}

TEST(MergeReductions, AWiderReductionJoinsAsPartialResults) {
  const Workload amax =
      workload("x: f32[500, 1024]", "n = x / sum(x, axis=1, keepdims=True); y = max(n)", kNAndY);
  const Workload channels =
      workload("x: f32[8, 4, 5, 1024]",
               "n = x - mean(x, axis=(2, 3), keepdims=True); y = sum(x * x, axis=(0, 3))", kNAndY);
  for (const Workload* w : {&amax, &channels}) {
    EXPECT_EQ(readers_of("x", *w, {{"fuse", "partials"}}), 1);
    EXPECT_GT(readers_of("x", *w, {{"fuse", "epilogues"}}), 1);
  }
}

TEST(MergeReductions, StoresOfElementsJoinColumnsInAnyOrder) {
  const Workload stacked = workload("a: f32[300, 64]; b: f32[300, 64]",
                                    "n = stack([a, b], axis=1); y = sum(n, axis=0)", kNAndY);
  const Workload both_ways =
      workload("a: f32[300, 64]", "n = a * a; y = sum(a, axis=0); s = sum(n * 2, axis=1)",
               R"("outputs": ["n", "y", "s"])");
  EXPECT_EQ(readers_of("a", stacked, {}), 1);
  EXPECT_EQ(readers_of("a", both_ways, {}), 1);
}

TEST(AutoInline, MayStoreWhatKernelsShareAndThenReadsTheOutput) {
  const Workload w =
      workload("a: f32[64, 512]; b: f32[64, 512]",
               "n = a + b; y = n / max(n, axis=0) - sum(n, axis=1)[:, None] + sum(n[::2])", kNAndY);
  EXPECT_GT(readers_of("a", w, {}), 1);
  EXPECT_EQ(readers_of("a", w, {{"materialise", "yes"}}), 1);
  EXPECT_GT(readers_of("n", w, {{"materialise", "yes"}}), 0);
  EXPECT_THAT(refusal(workload("a: f32[64, 512]; b: f32[64, 512]",
                               "n = a + b; y = n / max(n, axis=1)[:, None]", kNAndY),
                      {{"materialise", "yes"}}),
              HasSubstr("worth storing"));
}

TEST(WeighRunningMaximum, SavesASweepOnlyIfTheWeightsAreKnownInTime) {
  const auto sweeps = [](const char* term) {
    const Workload w = workload(
        "x: f32[64, 4096]; v: f32[4096]",
        fmt::format("l = x - logsumexp(x, axis=1, keepdims=True); y = sum({}, axis=1)", term));
    const Schedule schedule = space_of(w).usual().schedule;
    return Dataflow(schedule, schedule.kernels[0]).sweeps().size();
  };
  EXPECT_EQ(sweeps("exp(l) * x"), 1);
  EXPECT_EQ(sweeps("v * exp(l) / (x * x + 1)"), 1);
  EXPECT_EQ(sweeps("exp(l) * l"), 2);
}

TEST(ProtectInPlace, ARunningStatisticNeedsNoCopy) {
  const auto kernels = [](const char* program) {
    return kernel_count(
        workload("x: f32[64, 32]; r: f32[32]", program, R"("in_place": {"y": "r"})"),
        {{"grid_combine", "none"}});
  };
  EXPECT_EQ(kernels("y = 0.9 * r + mean(x, axis=0)"), 1);
  EXPECT_EQ(kernels("y = r[::-1] + mean(x, axis=0)"), 2);
  EXPECT_EQ(kernels("y = mean(x * r, axis=0)"), 2);
}

TEST(ProtectInPlace, PicksFromARowBeforeItIsReplaced) {
  const Workload w = workload("x: f32[64, 4096]; t: i64[64, 1]",
                              "l = logsumexp(x, axis=1, keepdims=True); n = l - take_along_axis(x, "
                              "t, axis=1); y = exp(x - l)",
                              R"("outputs": ["n", "y"], "in_place": {"y": "x"})");
  const auto workspace = [&](const char* spare) {
    return generate(space_of(w).build(preferring({{"spare_copies", spare}})).schedule)
        .plan.workspace_bytes.constant_term();
  };
  EXPECT_EQ(workspace("no") - workspace("yes"), 64 * 4096 * 4 - 64 * 4);
}

TEST(ShareLaunch, IsOnlyForKernelsThatDoNotNeedEachOther) {
  const Config shared = {{"warp_num", 4},
                         {"k1.warp_num", 4},
                         {"k1.share_launch", "yes"},
                         {"tree_reduce_num", 32},
                         {"k1.tree_reduce_num", 32}};
  const auto two = [](const char* second, const char* more = "") {
    return workload("x: f32[64, 96]; z: f32[64, 32]",
                    fmt::format("n = {}; y = z * 2 - max(z, axis=1, keepdims=True)", second),
                    fmt::format("{}{}", kNAndY, more));
  };
  EXPECT_EQ(generate(space_of(two("sum(x, axis=1)")).build(exactly(shared)).schedule)
                .plan.launches.size(),
            1);
  EXPECT_THAT(refusal(workload("x: f32[64, 96]; z: f32[64, 32]",
                               "y = sum(z * sum(x, axis=1)[::-1, None], axis=1)"),
                      shared),
              HasSubstr("must follow"));
  EXPECT_THAT(refusal(two("sum(x * z[::-1, :1], axis=1)", R"(, "in_place": {"y": "z"})"), shared),
              HasSubstr("must follow"));
}

TEST(SkipMasked, IsOnlyForLoadsThatNothingElseUses) {
  const auto objection = [](const char* term) {
    return refusal(
        workload("x: f32[64, 4096]; n: i32[64, 1]", fmt::format("y = sum({}, axis=1)", term)),
        {{"skip_masked", "yes"}});
  };
  EXPECT_EQ(objection("where(arange(4096) < n, exp(x), 0)"), "");
  EXPECT_EQ(objection("where(n > 0, 1.0, x)"), "");
  for (const char* term :
       {"where(x > n, x, 0)", "where(arange(4096) < n, x, 0) + x", "x * (arange(4096) < n)"})
    EXPECT_THAT(objection(term), HasSubstr("only under a mask")) << term;
}

TEST(GridSplit, OffersNoBarrierWhereEveryPartOfAGpuMustServe) {
  const Workload w = workload("x: f32[2, 90000]", kSoftmax);
  EXPECT_EQ(refusal(w, {{"grid_combine", "grid"}}), "");
  EXPECT_THROW(
      Space(w, target(), Domain::any(w.signature)).build(exactly({{"grid_combine", "grid"}})),
      Refusal);
  EXPECT_THAT(refusal(workload("x: f32[2000, 90000]", kSoftmax), {{"grid_combine", "grid"}}),
              HasSubstr("rows alone fill"));
}

using Fusions = OnEachBackend;
INSTANTIATE_ON_EACH_BACKEND(Fusions);

TEST_P(Fusions, MatchTheReference) {
  const std::pair<Workload, Config> cases[] = {
      {workload("x: bf16[3, 4, 5, 256]",
                "n = x - mean(x, axis=(2, 3), keepdims=True); y = var(x, axis=(0, 3))", kNAndY),
       {{"fuse", "partials"}}},
      {workload("x: f32[37, 500]", "n = x / max(abs(x), axis=1, keepdims=True); y = argmax(n * x)",
                kNAndY),
       {{"fuse", "partials"}}},
      {workload("x: f32[5, 1024]", "y = sum(x / max(x), axis=1)"), {{"fuse", "partials"}}},
      {workload("x: f32[3000, 32]; r: f32[32]", "y = 0.9 * r + mean(x, axis=0)",
                R"("in_place": {"y": "r"})"),
       {{"spare_copies", "yes"}, {"grid_combine", "last_block"}}},
      {workload("x: f32[7, 900]; t: i64[7, 1]",
                "y = x - max(x, axis=1, keepdims=True) * take_along_axis(x, t, axis=1)",
                R"("in_place": {"y": "x"})"),
       {{"spare_copies", "yes"}}}};
  for (const auto& [w, config] : cases) EXPECT_EQ(rig().check(w, config), "") << w.definition;
}

TEST_P(Fusions, AWeightedSumKeepsTermsFarBelowTheMaximum) {
  const Workload w = workload("x: f32[2, 3]; v: f32[3]",
                              "y = sum(exp(x - max(x, axis=1, keepdims=True)) * v, axis=1)");
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_THAT(rig().run(w, {{"x", {100, 5, 0, 1, -kInfinity, 1}}, {"v", {0, 1e30, 2}}},
                        {{"running_weights", "yes"}})["y"],
              ElementsAre(testing::DoubleNear(5.521e-12, 1e-14), 2));
}

TEST_P(Fusions, EachOfManyOutputsJoinsTheKernelThatItReads) {
  constexpr size_t kTensors = 26;
  std::vector<std::string> inputs;
  std::vector<std::string> lines;
  std::vector<std::string> outputs;
  for (size_t i = 0; i < kTensors; ++i) {
    inputs.push_back(fmt::format("x{}: f32[{}, 40]", i, i + 2));
    lines.push_back(fmt::format("y{0} = sqrt(sum(x{0} * x{0}, axis=1))", i));
    outputs.push_back(fmt::format("y{}", i));
  }
  const Workload w =
      workload(fmt::to_string(fmt::join(inputs, "; ")), fmt::to_string(fmt::join(lines, "; ")),
               fmt::format(R"("outputs": {})", outputs));
  EXPECT_GT(space_of(w).build(exactly({})).schedule.kernels.size(), kTensors);
  EXPECT_EQ(kernel_count(w, {}), kTensors);
  EXPECT_EQ(rig().check(w, {}), "");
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
