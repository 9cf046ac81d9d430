// Values that ordinary programs get wrong unless the generator takes care.
#include <cmath>

#include "measure/timing/benchmark.h"
#include "tests/support/rig.h"

namespace redtune::test {
namespace {

using testing::DoubleNear;

constexpr double kUnit = 0x1p-23;

/// One thread takes a whole row, an element at a time.
Config one_thread(Config config = {}) {
  config.insert({{"vector_num", 1},
                 {"tree_reduce_num", 1},
                 {"reduce_inner_num", 1},
                 {"grid_combine", "none"},
                 {"span_rows", "no"},
                 {"flat_tile", "no"}});
  return config;
}

/// Within the bound that docs/promises.md gives for a sum of `terms` positive numbers.
auto is_sum(double exact, double terms) {
  return DoubleNear(exact, (8 + std::min(terms, 4096.0) / 16) * kUnit * exact);
}

using Numerics = OnEachBackend;
INSTANTIATE_ON_EACH_BACKEND(Numerics);

TEST_P(Numerics, ALongSumDoesNotDrift) {
  const Workload w = workload("x: f32[65536, 2]", "y = sum(x, axis=0)");
  for (const Config& config :
       {one_thread(),
        one_thread({{"grid_combine", "last_block"}, {"grid_reduce_num", 4096}, {"warp_num", 1}})}) {
    EXPECT_THAT(rig().run(w, {{"x", {0.1}}}, config)["y"], Each(is_sum(65536.0 * 0.1F, 65536)));
  }
}

TEST_P(Numerics, SmallTermsAfterALargeOneAreNotLost) {
  std::vector<double> x(128, kUnit / 2);
  x[0] = 1;
  EXPECT_THAT(rig().run(workload("x: f32[128]", "y = sum(x)"), {{"x", x}}, one_thread())["y"],
              Each(is_sum(1 + 127 * kUnit / 2, 128)));
}

TEST_P(Numerics, ColumnsBesideRowsDoNotDrift) {
  const Workload w = workload("x: f32[8192, 32]", "r = max(x, axis=1); y = sum(x, axis=0)",
                              R"("outputs": ["r", "y"])");
  Target small = target();
  small.sm_count = 1;
  const Config config = {{"fuse", "all"},
                         {"vector_num", 1},
                         {"tree_reduce_num", 32},
                         {"warp_num", 1},
                         {"resident_blocks", 1}};
  const Generated code =
      generate(Space(w, small, Domain::tuned(w.signature)).build(exactly(config)).schedule);
  EXPECT_THAT(code.listing(), HasSubstr("take_compensated(v"));
  EXPECT_EQ(rig().check(w, code.plan, rig().compile(rig().source_of(code))), "");
}

TEST_P(Numerics, LongVariancesAndSumsOfExponentialsDoNotDrift) {
  constexpr int kLength = 1 << 17;
  std::vector<double> rising(kLength);
  double exponentials = 0;
  for (int i = 0; i < kLength; ++i) exponentials += std::exp(rising[i] = 1.0 * i / kLength);
  const Workload w =
      workload("x: f32[2**17]", "y = logsumexp(x); v = var(x)", R"("outputs": ["y", "v"])");
  Tensors got = rig().run(w, {{"x", rising}}, one_thread());
  EXPECT_THAT(got["y"], Each(DoubleNear(std::log(exponentials), 5e-6)));
  EXPECT_THAT(got["v"], Each(DoubleNear(1.0 / 12, 2e-7)));
}

TEST_P(Numerics, CompensationKeepsInfinities) {
  std::vector<double> x(2048, 1);
  x[7] = INFINITY;
  EXPECT_THAT(rig().run(workload("x: f32[2048]", "y = sum(x)"), {{"x", x}}, one_thread())["y"],
              Each(INFINITY));
}

TEST_P(Numerics, ExponentialsHaveSubnormalResults) {
  const Workload w =
      workload("x: f32[3]", "y = exp2(x); p = log(softmax(x * 0.65))", R"("outputs": ["y", "p"])");
  Tensors got = rig().run(w, {{"x", {0, -127, -140}}});
  EXPECT_THAT(got["y"], ElementsAre(1, 0x1p-127, 0x1p-140));
  EXPECT_THAT(got["p"], ElementsAre(0, DoubleNear(-82.55, 1e-3), DoubleNear(-91, 1e-3)));
}

TEST_P(Numerics, AConstantRowNormalisesToZero) {
  const Workload w = workload(
      "x: f32[2, 1001]",
      "y = (x - mean(x, axis=1, keepdims=True)) * rsqrt(var(x, axis=1, keepdims=True) + 1e-12)");
  for (const char* fuse : {"epilogues", "rows"})
    EXPECT_THAT(rig().run(w, {{"x", {100.1}}}, {{"fuse", fuse}})["y"], Each(0)) << fuse;
}

TEST_P(Numerics, AMeanBesideAVarianceStillGivesInfinityAndNan) {
  const auto mean = [&](const char* type, const std::vector<double>& x) {
    return rig().run(
        workload(type, "y = mean(x, axis=1); v = var(x, axis=1)", R"("outputs": ["y", "v"])"),
        {{"x", x}})["y"];
  };
  EXPECT_THAT(mean("x: f32[2, 2]", {INFINITY, 1, 3e38, -3e38}), ElementsAre(INFINITY, 0));
  EXPECT_THAT(mean("x: f32[1, 0]", {0}), Each(testing::IsNan()));
}

TEST_P(Numerics, FiniteInputNeverGivesANanVariance) {
  std::vector<double> x(3000);
  for (size_t i = 0; i < x.size(); ++i) x[i] = (i % 4 == 0) == (i < 1500) ? 3.4e38 : -3.4e38;
  const Workload w = workload("x: f32[3000]", "y = var(x)");
  for (const Config& config :
       {Config{}, one_thread(),
        Config{{"tree_reduce_num", 32}, {"reduce_inner_num", 2}, {"grid_combine", "last_block"}}})
    EXPECT_THAT(rig().run(w, {{"x", x}}, config)["y"], Each(INFINITY));
}

TEST_P(Numerics, IntegersAreSummedAndCentredBeforeTheyAreRounded) {
  const Workload w = workload(
      "k: i32[4]",
      "big = i64(k) + 2**62; signs = 1 - arange(4) % 2 * 2; m = mean(big * signs); n = mean(big); "
      "v = var(k + 1700000000); y = var(big)",
      R"("outputs": ["m", "n", "v", "y"])");
  Tensors got = rig().run(w, {{"k", {1, 2, 3, 4}}});
  EXPECT_THAT(got["m"], Each(-0.5));
  EXPECT_THAT(got["n"], Each(0x1p62));
  EXPECT_THAT(got["v"], Each(DoubleNear(1.25, 1e-6)));
  EXPECT_THAT(got["y"], Each(DoubleNear(1.25, 1e-6)));
}

TEST_P(Numerics, MinusZeroIsBelowZero) {
  std::vector<double> x(128, 0);
  for (size_t i = 0; i < x.size(); ++i) x[i] = (i < 64) == (i % 64 == 37) ? 0.0 : -0.0;
  for (const std::string type : {"f32", "f64", "bf16"}) {
    const Workload w =
        workload("x: " + type + "[2, 64]", "y = 1 / max(x, axis=1); m = 1 / min(x, axis=1)",
                 R"("outputs": ["y", "m"])");
    for (const Config& config :
         {Config{{"tree_reduce_num", 1}}, Config{{"vector_num", 1}, {"tree_reduce_num", 32}}}) {
      Tensors got = rig().run(w, {{"x", x}}, config);
      EXPECT_THAT(got["y"], Each(INFINITY)) << type;
      EXPECT_THAT(got["m"], Each(-INFINITY)) << type;
    }
  }
}

TEST_P(Numerics, LogSoftmaxSurvivesAMaskedRow) {
  EXPECT_THAT(rig().run(workload("x: bf16[1, 3200]", "y = log_softmax(x)"), {{"x", {-1e9}}})["y"],
              Each(DoubleNear(-std::log(3200), 1e-5)));
}

TEST_P(Numerics, EqualOrdersOfSummationGiveEqualBits) {
  const Workload w =
      workload("x: f32[1100, 64]", "c = x - mean(x, axis=1, keepdims=True); y = sum(c, axis=0)",
               R"("outputs": ["c", "y"])");
  Random random(1);
  std::vector<double> x(size_t{1100} * 64);
  for (double& value : x) value = static_cast<double>(pick(random, 100'000)) / 777;
  Space space = space_of(w);
  std::map<std::string, Tensors> by_order;
  int compared = 0;
  for (const Config& change : {Config{}, Config{{"row_cache", "widened"}},
                               Config{{"spatial_inner_num", 2}}, Config{{"warp_num", 1}}}) {
    Config config = change;
    config.insert({{"fuse", "all"},
                   {"tree_reduce_num", 16},
                   {"warp_num", 2},
                   {"spatial_inner_num", 1},
                   {"resident_blocks", 1}});
    const Tensors got = rig().run(w, {{"x", x}}, config);
    const auto [first, fresh] =
        by_order.emplace(summation_order(space.build(exactly(config))), got);
    compared += fresh ? 0 : 1;
    EXPECT_TRUE(got == first->second) << to_string(change);
  }
  EXPECT_GT(compared, 0);
}

/// The data that tuning checks with must show each of these faults.
TEST(TestData, CatchesNumericalFaultsThatArePutIn) {
  struct Case {
    const char* input;
    const char* program;
    const char* right;
    const char* wrong;
  };
  const std::vector<Case> cases = {
      {"x: f32[65536]", "y = sum(x)", "term + carry", "term"},
      {"x: f32[4, 64]", "y = softmax(x)", "x < -126", "false"},
      {"x: f32[8, 13]",
       "y = (x - mean(x, axis=1, keepdims=True)) * rsqrt(var(x, axis=1, keepdims=True) + 1e-6)",
       "return (a <= b) & are_ordered(a, b);", "return false;"},
      {"x: i32[8, 64]", "y = var(x, axis=1)", "    return To(x);", "    return To(f32(x));"}};
  Rig rig(Backend::Cpu);
  for (const Case& each : cases) {
    const Workload w = workload(each.input, each.program);
    const Generated code = generate(space_of(w).build(exactly(one_thread())).schedule);
    const auto problem = [&](const std::string& source) {
      const std::unique_ptr<Binary> binary = rig.device().load(rig.compile(source));
      Launcher launcher(w.signature, code.plan);
      launcher.bind(rig.device(), *binary);
      return Benchmark(rig.tasks(), w, {}).check(launcher);
    };
    std::string source = rig.source_of(code);
    EXPECT_EQ(problem(source), "") << each.program;
    source.replace(source.find(each.right), std::string_view(each.right).size(), each.wrong);
    EXPECT_NE(problem(source), "") << each.program;
  }
}

}  // namespace
}  // namespace redtune::test
