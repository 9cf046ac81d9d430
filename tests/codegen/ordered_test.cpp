// Scans, top-k and runs, on data that the differential test does not draw.
#include <cmath>
#include <numeric>

#include "tests/support/rig.h"

namespace redtune::test {
namespace {

using testing::IsNan;
using Numbers = std::vector<double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Numbers counting(size_t count, double first = 0) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Numbers best_places(const Numbers& row, size_t count) {
  Numbers places = counting(row.size());
  std::ranges::stable_sort(places, std::greater<>(),
                           [&](double i) { return row[static_cast<size_t>(i)]; });
  places.resize(count);
  return places;
}

size_t usual_kernels(const Workload& w) { return space_of(w).usual().schedule.kernels.size(); }

TEST(Fusing, TopKTakesInWhatComesBeforeAndAfterIt) {
  EXPECT_EQ(usual_kernels(workload("x: f32[4096, 128]",
                                   "v, i = topk(x * 2, 8); w = softmax(v); y = i32(i)",
                                   R"("outputs": ["w", "y"])")),
            1);
  EXPECT_EQ(usual_kernels(workload("x: f32[4096, 1000]",
                                   "y = softmax(where(x >= topk(x, 40)[0][:, -1:], x, -inf))")),
            1);
}

TEST(Fusing, AScanStaysInsideTheReductionThatUsesIt) {
  EXPECT_EQ(usual_kernels(workload("x: f32[4096, 1000]; u: f32[4096, 1]",
                                   "y = sum(cumsum(softmax(x), 1) < u, axis=1)")),
            1);
}

TEST(Fusing, StatisticsOfTheSameRunsShareASweep) {
  const Workload w =
      workload("x: f32[9000, 64]; o: i32[100]; p: i32[100]",
               "y = mean(x, 0, offsets=o) + max(x, 0, offsets=o); z = sum(x, 0, offsets=p)",
               R"("outputs": ["y", "z"])");
  EXPECT_EQ(space_of(w).build(preferring({{"cut_runs", "no"}})).schedule.kernels.size(), 2);
}

TEST(Fusing, ASoftmaxOverRunsReadsThemOnceForBothStatistics) {
  const Workload w = workload("x: f32[9000, 8]; o: i32[100]",
                              "e = exp(x - max(x, 0, offsets=o, keepdims=True));"
                              "y = e / sum(e, 0, offsets=o, keepdims=True)");
  const Schedule schedule = space_of(w).build(preferring({{"cut_runs", "no"}})).schedule;
  EXPECT_EQ(std::ranges::count_if(schedule.kernels,
                                  [](const Kernel& k) { return k.longest_run.has_value(); }),
            1);
}

TEST(Fusing, ResultsAreSpreadByTheKernelThatReducesTheirRuns) {
  const Workload w = workload("x: f32[9000, 8]; o: i32[100]",
                              "c = x - mean(x, 0, offsets=o, keepdims=True);"
                              "y = c * rsqrt(mean(c * c, 0, offsets=o, keepdims=True))");
  EXPECT_EQ(space_of(w).build(preferring({{"spread_runs", "yes"}})).schedule.kernels.size(), 1);
}

TEST(Fusing, StagesOfOneRowShareALaunchAndNeedNoWorkspace) {
  const Workload w = workload("x: f32[640, 256]",
                              "s = sum(topk(reshape(x, (640, 8, 32)), 2).values, 2);"
                              "y = topk(s, 4).indices");
  const auto plan_with = [&](i64 lanes) {
    const Config config = {{"tree_reduce_num", lanes}, {"warp_num", 4}};
    return generate(space_of(w).build(preferring(config)).schedule).plan;
  };
  EXPECT_EQ(plan_with(8).launches.size(), 1);
  EXPECT_EQ(plan_with(8).workspace_bytes, 0);
  EXPECT_EQ(plan_with(32).launches.size(), 2) << "a block has only half of a row's groups";
}

TEST(Lists, KeepTheirRoomWhenTheRowIsUnrolledLater) {
  const Workload w = workload("x: f32[8, 2048]", "y = x - topk(x, 4).values[:, -1:]");
  Space space = space_of(w);
  Random random(1);
  for (int draw = 0; draw < 60; ++draw) {
    const Config config = space.sample(random).config;
    EXPECT_TRUE(space.try_build(exactly(config))) << to_string(config);
  }
}

using Ordered = OnEachBackend;
INSTANTIATE_ON_EACH_BACKEND(Ordered);

TEST_P(Ordered, TopKIsExactOnSortedTiedAndMaskedRows) {
  constexpr size_t kLength = 5000;
  const Workload w = workload("x: f32[4, 5000]", "y = topk(x, 20).indices");
  Numbers rows = counting(kLength);
  rows.insert(rows.end(), kLength, 7);
  rows.insert(rows.end(), kLength, -kInfinity);
  rows.back() = 1;
  for (size_t i = 0; i < kLength; ++i) rows.push_back(i % 2 == 0 ? -0.0 : 0.0);
  rows.back() = std::nan("");

  Numbers wanted = counting(20, kLength - 20);
  std::ranges::reverse(wanted);
  for (const Numbers& part :
       {counting(20), Numbers{kLength - 1}, counting(19), Numbers{kLength - 1}, counting(19)})
    wanted.insert(wanted.end(), part.begin(), part.end());
  for (const Config& config :
       {Config{{"tree_reduce_num", 4}, {"grid_combine", "none"}},
        Config{{"tree_reduce_num", 96}, {"reduce_inner_num", 1}, {"grid_combine", "none"}},
        Config{{"tree_reduce_num", 32}, {"grid_combine", "second_kernel"}, {"grid_reduce_num", 7}},
        Config{{"top_chunks", "yes"}, {"chunk_num", 8}}})
    EXPECT_EQ(rig().run(w, {{"x", rows}}, config).at("y"), wanted) << to_string(config);
}

TEST_P(Ordered, ACountByChunksEndsWhereTheScanCrossesItsThreshold) {
  constexpr size_t kLength = 512;
  const auto masked_but = [&](std::initializer_list<std::pair<size_t, double>> places) {
    Numbers row(kLength, -kInfinity);
    for (const auto& [place, logit] : places) row[place] = logit;
    return row;
  };
  const Numbers even(kLength, 3);
  const Numbers two = masked_but({{40, 900}, {300, 900}});
  Numbers rows;
  for (const Numbers& row : {even, even, even, even, two, two, masked_but({}),
                             masked_but({{7, 1}, {100, std::nan("")}})})
    std::ranges::copy(row, std::back_inserter(rows));
  const Numbers thresholds = {-1, 0.25, 0.2505, 2, 0.3, 0.7, 0.5, 0.5};
  const Config config = {{"fuse", "rows"}, {"count_chunks", "yes"}, {"count_chunk_num", 32}};
  for (const auto& [comparison, at_a_border] : {std::pair("<", 127.0), {"<=", 128.0}}) {
    const Workload w = workload("x: f32[8, 512]; u: f32[8, 1]",
                                fmt::format("y = sum(cumsum(softmax(x), 1) {} u, 1)", comparison));
    EXPECT_EQ(space_of(w).build(preferring(config)).schedule.kernels.size(), 3);
    EXPECT_EQ(rig().run(w, {{"x", rows}, {"u", thresholds}}, config).at("y"),
              (Numbers{0, at_a_border, 128, kLength, 40, 300, 0, 0}));
  }
}

TEST(Counting, ByChunksIsOnlyForAScanThatCannotFall) {
  for (const auto& [term, rises] :
       {std::pair("abs(x)", true), {"x * x", true}, {"x", false}, {"softmax(x) * u", false}}) {
    const Workload w = workload("x: f32[8, 65536]; u: f32[8, 1]",
                                fmt::format("y = sum(cumsum({}, 1) < u, 1)", term));
    EXPECT_EQ(space_of(w).build(nearest_to({{"fuse", "rows"}})).config.contains("count_chunks"),
              rises)
        << term;
  }
}

TEST_P(Ordered, ALongListIsSortedWhetherOrNotItsKeysCrowd) {
  constexpr size_t kLength = 6000;
  constexpr size_t kCount = 700;
  const Workload w = workload("x: f32[3, 6000]", "y = topk(x, 700).indices");
  Numbers rows;
  Numbers wanted;
  for (const size_t kinds : {6000, 60, 3}) {
    Numbers row;
    for (size_t i = 0; i < kLength; ++i) row.push_back(static_cast<double>(i * 4801 % kinds));
    std::ranges::copy(best_places(row, kCount), std::back_inserter(wanted));
    std::ranges::copy(row, std::back_inserter(rows));
  }
  for (const char* combine : {"none", "second_kernel"}) {
    const Config config = {
        {"grid_combine", combine}, {"tree_reduce_num", 128}, {"reduce_inner_num", 2}};
    EXPECT_EQ(rig().run(w, {{"x", rows}}, config).at("y"), wanted) << combine;
  }
}

TEST_P(Ordered, RowsInOneWarpSettleTheirOwnTies) {
  constexpr size_t kLength = 128;
  const Workload w = workload("x: f32[8, 128]", "y = topk(x, 8).indices");
  Numbers rows;
  Numbers wanted;
  for (const size_t kinds : {128, 1, 2, 5, 128, 20, 43, 3}) {
    Numbers row;
    for (size_t i = 0; i < kLength; ++i) row.push_back(static_cast<double>(i * 37 % kinds));
    row[kinds % kLength] = 200;
    std::ranges::copy(best_places(row, 8), std::back_inserter(wanted));
    std::ranges::copy(row, std::back_inserter(rows));
  }
  for (const i64 lanes : {8, 16, 32}) {
    const Config config = {{"tree_reduce_num", lanes}, {"top_rounds", "no"}};
    EXPECT_EQ(rig().run(w, {{"x", rows}}, config).at("y"), wanted) << lanes;
  }
}

TEST_P(Ordered, TheBestOfABroadcastRowAreItsOneValue) {
  const Workload w =
      workload(R"(x: {"type": "f32[5, 768]", "strides": [1, 0]})", "y = topk(x, 3).values");
  EXPECT_EQ(rig().check(w, space_of(w).usual().config), "");
}

TEST_P(Ordered, ThreadsPastTheLastRowUseNoStrayPlace) {
  const Workload w =
      workload("x: f32[3, 49, 33]", "y = topk(-topk(x[:, ::-1], 2, 1).values, 2, 1).indices");
  const Config config = {{"k1.cross_tile", "yes"}, {"k1.tree_reduce_num", 2}, {"k1.warp_num", 2}};
  EXPECT_EQ(rig().check(w, config), "");
}

TEST_P(Ordered, PeeledRowsInOneWarpMayDifferByAStep) {
  const Config config = {{"vector_num", 4}, {"tree_reduce_num", 16}, {"reduce_inner_num", 2}};
  EXPECT_EQ(rig().check(workload("x: f32[64, 261]", "y = topk(x, 4).indices"), config), "");
}

TEST_P(Ordered, TheLowestIntegersCanBeAmongTheBest) {
  const Workload w = workload("x: i32[300]", "y = topk(x, 3).indices");
  Numbers x(300, std::numeric_limits<int>::min());
  x[200] = 0;
  EXPECT_THAT(rig().run(w, {{"x", x}}, {{"tree_reduce_num", 4}}).at("y"), ElementsAre(200, 0, 1));
}

TEST_P(Ordered, ANanReachesNoEarlierPlaceOfAScan) {
  const Workload w = workload("x: f32[9000]", "y = cumsum(x)");
  Numbers x(9000, 1);
  x[8190] = std::nan("");
  for (const auto& [how, choice] :
       {std::pair("look_back", "no"), {"look_back", "yes"}, {"scan_cluster", "yes"}}) {
    const Numbers y = rig().run(w, {{"x", x}}, {{how, choice}, {"tree_reduce_num", 64}}).at("y");
    EXPECT_EQ(Numbers(y.begin(), y.begin() + 8190), counting(8190, 1));
    EXPECT_THAT(Numbers(y.begin() + 8190, y.end()), Each(IsNan()));
  }
}

TEST_P(Ordered, ALongScanByOneThreadDoesNotDrift) {
  EXPECT_EQ(rig().check(workload("x: f32[60000]", "y = cumsum(x)"),
                        {{"look_back", "no"}, {"tree_reduce_num", 1}}),
            "");
}

TEST_P(Ordered, OffsetsAreClampedAndPlacesInNoRunGetTheEmptyResult) {
  const Workload w =
      workload("x: f32[6]; o: i32[6]",
               "y = argmax(x, offsets=o); z = sum(x, offsets=o[1:-1], keepdims=True)",
               R"("outputs": ["y", "z"])");
  for (const Config& config :
       {Config{}, Config{{"cut_runs", "yes"}}, Config{{"spread_runs", "yes"}}}) {
    const Tensors got =
        rig().run(w, {{"x", {1, 2, 4, 32, 16, 8}}, {"o", {-5, 2, 2, 2, 5, 99}}}, config);
    EXPECT_THAT(got.at("y"), ElementsAre(1, -1, -1, 3, 5));
    EXPECT_THAT(got.at("z"), ElementsAre(0, 0, 52, 52, 52, 0));
  }
}

TEST_P(Ordered, AFewOffsetsAreSearchedWithinTheSpreadingKernel) {
  const Workload w = workload("x: f32[6]; o: i32[3]", "y = sum(x, offsets=o, keepdims=True)");
  EXPECT_THAT(rig().run(w, {{"x", {1, 2, 4, 32, 16, 8}}, {"o", {1, 3, 5}}}).at("y"),
              ElementsAre(0, 6, 6, 48, 48, 0));
}

TEST_P(Ordered, ASpreadResultInPlaceAlsoReachesThePlacesInNoRun) {
  const Workload w = workload("x: f32[64, 8]; o: i32[6]",
                              "c = x - sum(x, 0, offsets=o, keepdims=True);"
                              "y = c * sum(c * c, 0, offsets=o, keepdims=True)",
                              R"("outputs": ["c", "y"], "in_place": {"c": "x"})");
  for (const i64 width : {1, 2})
    EXPECT_EQ(rig().check(w, {{"spread_runs", "yes"}, {"fuse", "rows"}, {"vector_num", width}}),
              "");
}

TEST_P(Ordered, RunsOfOneBroadcastOffsetCanBeCut) {
  const Workload w = workload(R"(x: f32[64, 8]; o: {"type": "i32[9]", "strides": [0]})",
                              "y = sum(x, 0, offsets=o)");
  EXPECT_EQ(rig().check(w, {{"cut_runs", "yes"}}), "");
}

TEST_P(Ordered, DecreasingOffsetsTouchNothingOutside) {
  const Workload w = workload(R"(x: f32[700, 4]; o: {"type": "i64[40]", "values": [-900, 900]})",
                              "y = x - mean(x, axis=0, offsets=o, keepdims=True)");
  for (const char* cut : {"no", "yes"}) EXPECT_EQ(rig().check(w, {{"cut_runs", cut}}), "");
  // Runs that overlap write their places twice, so only stray accesses and hangs count.
  EXPECT_THAT(rig().check(w, {{"spread_runs", "yes"}}), testing::AnyOf("", HasSubstr("should be")));
}

TEST_P(Ordered, TheReferenceSeesAWrongRankOrAMissedElement) {
  const auto check_against = [&](const char* program, const char* other) {
    const char* inputs = "x: f32[3, 500]; o: i32[9]";
    const Workload wrong = workload(inputs, other);
    const Generated code = generate(space_of(wrong).usual().schedule);
    return rig().check(workload(inputs, program), code.plan, rig().compile(rig().source_of(code)));
  };
  const auto fails = HasSubstr("should be");
  EXPECT_THAT(check_against("y = topk(x, 4).indices", "y = 499 - topk(x[:, ::-1], 4).indices"),
              fails);
  EXPECT_THAT(check_against("y = cumsum(x, 1)", "y = cumsum(where(arange(500) == 400, 0, x), 1)"),
              fails);
  EXPECT_THAT(check_against("y = var(x, 1, offsets=o)", "y = var(x, 1, offsets=minimum(o, 499))"),
              fails);
}

}  // namespace
}  // namespace redtune::test
