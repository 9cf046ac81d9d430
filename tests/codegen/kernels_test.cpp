#include <cmath>
#include <complex>

#include "device/compilers.h"
#include "tests/support/families.h"
#include "tests/support/rig.h"

namespace redtune::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

std::vector<double> put(size_t count, double background, const std::map<size_t, double>& changes) {
  std::vector<double> values(count, background);
  for (const auto& [at, value] : changes) values[at] = value;
  return values;
}

using Computing = OnEachBackend;
INSTANTIATE_ON_EACH_BACKEND(Computing);

TEST_P(Computing, OneOfEachFamilyMatchesTheReference) {
  for (const Family& family : families()) {
    EXPECT_THAT(traits_of(space_of(family.workload).build(exactly(family.config)).schedule),
                testing::Contains(family.trait));
    EXPECT_EQ(rig().check(family.workload, family.config), "") << family.trait;
  }
}

TEST_P(Computing, TheFirstExtremeWinsAcrossBlocksAndNanBeatsInfinity) {
  const Workload w = workload("x: f32[2, 30000]", "y = argmax(x, axis=1)");
  const Tensors inputs = {
      {"x", put(60000, 0,
                {{7001, 9}, {7002, 9}, {29999, 9}, {30005, kInf}, {50000, kNan}, {50001, kNan}})}};
  for (const char* combine : {"none", "cluster", "last_block", "polled", "second_kernel"})
    EXPECT_THAT(rig().run(w, inputs, {{"grid_combine", combine}})["y"], ElementsAre(7001, 20000))
        << combine;
}

TEST_P(Computing, AFlatIndexIsLogicalWhateverTheStrides) {
  const Workload w = workload(R"(x: {"type": "f32[2, 2]", "strides": [1, -2]})", "y = argmax(x)");
  EXPECT_THAT(rig().run(w, {{"x", {3, 4, 4, 2}}})["y"], ElementsAre(1));
}

TEST_P(Computing, ViewsMayPileUpWithoutEnd) {
  const std::string shuffles = "y = x" + repeated("; y = reshape(y.T, x.shape)", 20);
  EXPECT_EQ(rig().check(workload("x: f32[6, 35]", shuffles), {}), "");
  EXPECT_EQ(
      rig().check(workload("x: f32[M, 35]", shuffles, R"("dims": {"M": [1, 9]})"), Config{}, {6}),
      "");
}

TEST_P(Computing, UnrollAStageWhoseAxesWereSplit) {
  const Workload w =
      workload("x: f32[16, 8, 2]",
               "m = max(x - mean(x, axis=-1, keepdims=True), axis=-1, keepdims=True);"
               "y = std(m.reshape(-1, 2), axis=1)");
  EXPECT_EQ(rig().check(w, {{"split_axes", "yes"}, {"unroll_short", "yes"}}), "");
}

TEST_P(Computing, EmptyAxesGiveIdentities) {
  const Workload w =
      workload("x: f32[2, 0]", "p = prod(x, axis=1); m = max(x, axis=1); y = mean(x, axis=1)",
               R"("outputs": ["p", "m", "y"])");
  Tensors got = rig().run(w, {{"x", {0}}});
  EXPECT_THAT(got["p"], ElementsAre(1, 1));
  EXPECT_THAT(got["m"], ElementsAre(-kInf, -kInf));
  EXPECT_THAT(got["y"], ElementsAre(testing::IsNan(), testing::IsNan()));
}

TEST_P(Computing, TailsAreMaskedAfterThePointwiseWork) {
  EXPECT_THAT(rig().run(workload("x: f32[2, 37]", "y = sum(exp(x), axis=1)"), {{"x", {0}}})["y"],
              ElementsAre(37, 37));
}

TEST_P(Computing, NarrowTypesAccumulateWide) {
  EXPECT_THAT(rig().run(workload("x: f16[4096]", "y = sum(x)"), {{"x", {32000}}})["y"],
              ElementsAre(4096 * 32000.0));
  EXPECT_THAT(rig().run(workload("x: i32[5000]", "y = sum(x)"), {{"x", {kMaxI32}}})["y"],
              ElementsAre(5000.0 * kMaxI32));
}

TEST_P(Computing, ShortIntegersKeepTheirSignsInPackedSums) {
  for (const auto& [type, extreme] :
       {std::pair<std::string, double>{"i8", -128}, {"u8", 255}, {"i16", -32768}, {"bool", 1}}) {
    const Workload w = workload("x: " + type + "[2, 70001]", "y = sum(x, axis=1)");
    EXPECT_THAT(rig().run(w, {{"x", {extreme}}})["y"], testing::Each(70001 * extreme)) << type;
    EXPECT_EQ(rig().check(w, {}), "") << type;
  }
}

TEST_P(Computing, ALargeMeanCostsTheVarianceNothing) {
  std::vector<double> x(32768);
  for (size_t i = 0; i < x.size(); ++i) x[i] = 4096 + (i % 2 == 0 ? 0.25 : -0.25);
  EXPECT_THAT(rig().run(workload("x: f32[32768]", "y = var(x)"), {{"x", x}})["y"],
              ElementsAre(testing::DoubleNear(0.0625, 1e-6)));
}

TEST_P(Computing, SoftmaxHandlesMasksAndHugeLogits) {
  const Workload w = workload("x: f32[3, 2]", kSoftmax);
  for (const char* running : {"yes", "no"}) {
    EXPECT_THAT(rig().run(w, {{"x", {-kInf, 0, -kInf, -kInf, 3e38, -3e38}}},
                          {{"running_max", running}})["y"],
                ElementsAre(0, 1, testing::IsNan(), testing::IsNan(), 1, 0));
  }
  EXPECT_THAT(rig().run(workload("x: f32[2, 2]", "y = logsumexp(x, axis=1)"),
                        {{"x", {-kInf, -kInf, kInf, 2}}})["y"],
              ElementsAre(-kInf, kInf));
}

TEST_P(Computing, ANanFailsEvenComparisonsThatEveryNumberPasses) {
  const Workload w = workload("x: f32[2]", "y = (abs(x) >= 0) | (exp(x) > -1) | (-exp2(x) < 1)");
  EXPECT_THAT(rig().run(w, {{"x", {kNan, 3}}})["y"], ElementsAre(0, 1));
}

TEST_P(Computing, CastsRoundAndSaturate) {
  const Workload w =
      workload("x: f32[4]", "y = f8e4m3(x); i = i8(x); s = sum(bf16(x[2:3] + 0.701))",
               R"("outputs": ["y", "i", "s"])");
  Tensors got = rig().run(w, {{"x", {500, -1e9, 0.3, kNan}}});
  EXPECT_THAT(got["y"], ElementsAre(448, -448, 0.3125, testing::IsNan()));
  EXPECT_THAT(got["i"], ElementsAre(127, -128, 0, 0));
  EXPECT_THAT(got["s"], ElementsAre(1));
}

TEST_P(Computing, AGatherOutOfRangeReadsZero) {
  const Workload w = workload("x: f32[3]; t: i64[4]", "y = take_along_axis(x, t, axis=0)");
  EXPECT_THAT(rig().run(w, {{"x", {5, 6, 7}}, {"t", {2, -100, 3, -3}}})["y"],
              ElementsAre(7, 0, 0, 5));
}

TEST_P(Computing, SlicesOfDimsAreRightAlsoWhereTheyAreEmpty) {
  const Workload w = workload("x: f32[N]; t: i64[4]",
                              "a = sum(x[2:-1][1:-1][-3:]) + sum(x[-2:0:-2]); y = "
                              "take_along_axis(x[5:], t % 2, axis=0) + a",
                              R"("dims": {"N": [0, 9]})");
  const Generated code = generate(space_of(w).usual().schedule);
  const std::string binary = rig().compile(rig().source_of(code));
  for (i64 n = 0; n <= 9; ++n) EXPECT_EQ(rig().check(w, code.plan, binary, {n}), "") << n;
}

TEST_P(Computing, InPlaceResultsAreAsIfAllReadsCameFirst) {
  const Workload w = workload("x: f32[4]", "y = x[::-1] + sum(x)", R"("in_place": {"y": "x"})");
  EXPECT_THAT(rig().run(w, {{"x", {1, 2, 3, 4}}})["y"], ElementsAre(14, 13, 12, 11));
}

TEST_P(Computing, NamesNeverBecomeCode) {
  const Workload w =
      workload("threadIdx: f32[int]; größe: f32[int]", "workspace = sum(threadIdx * größe) + int",
               R"("name": "a\"; */ <b>", "dims": {"int": [2, 2]}, "outputs": ["workspace"])");
  EXPECT_THAT(rig().run(w, {{"threadIdx", {1, 2}}, {"größe", {3}}})["workspace"], ElementsAre(11));
}

TEST(Generator, IndicesAreWideOnlyWhereTheAddressSpanNeedsIt) {
  const auto source = [](const std::string& input) {
    const Workload w = workload(input, "y = sum(x)");
    return generate(space_of(w).usual().schedule).listing();
  };
  EXPECT_THAT(source("x: f32[2**30 + 1]"), HasSubstr("using Index = i32;"));
  EXPECT_THAT(source(R"(x: {"type": "f32[2**30 + 1]", "strides": [2]})"),
              HasSubstr("using Index = i64;"));
}

TEST(Generator, EveryArchitectureCompiles) {
  const Workload w =
      workload("x: bf16[5, 9001]; h: f16[5, 9001]; q: f8e4m3[9001]",
               "y = f8e5m2((x + q) / max(h, axis=1, keepdims=True)); s = bf16(sum(x))",
               R"("outputs": ["y", "s"])");
  for (const int arch : {75, 80, 86, 89, 90, 100, 120}) {
    Target gpu = target(arch < 90 ? "t4" : "h100");
    gpu.arch = arch;
    Space space(w, gpu, Domain::tuned(w.signature));
    const Candidate candidate =
        space.build(nearest_to({{"row_cache", "shared"}, {"grid_combine", "cluster"}}));
    EXPECT_THAT(compile_cubin(generate(candidate.schedule).source(Platform::Gpu), arch),
                testing::StartsWith("\177ELF"))
        << arch;
  }
}

TEST(Generator, EveryPartOfThePreludeCompilesForTheOldestArchitecture) {
  std::set<Extra> compiled;
  for (const Family& family : families()) {
    const std::optional<Candidate> candidate =
        space_of(family.workload, "t4").try_build(exactly(family.config));
    const Generated code = candidate ? generate(candidate->schedule) : Generated{};
    if (std::ranges::includes(compiled, code.extras)) continue;
    compiled.insert(code.extras.begin(), code.extras.end());
    EXPECT_THAT(compile_cubin(code.source(Platform::Gpu), 75), testing::StartsWith("\177ELF"));
  }
  EXPECT_THAT(compiled, testing::IsSupersetOf({Extra::AcrossBlocks, Extra::SharedLaunch}));
}

TEST(Reference, EachTaskCompilesToAKernelOfItsName) {
  for (const auto& [name, source] : reference_sources())
    EXPECT_THAT(compile_cubin(source, 75), HasSubstr(".text.run_" + name));
}

TEST(Reference, HoldsTheTrueValueWithinItsSlackNextToComplexPoles) {
  using Wide = std::complex<long double>;
  const auto error_over_slack = [](Op op, double re, double im, Wide truth) {
    const reference::Number got = reference::Pointwise{op, DType::C128, DType::C128}({re, im}, {});
    return std::abs(Wide(got.re, got.im) - truth) / got.slack;
  };
  for (const double off : {1e-7, -1e-5, 1e-3, 0.3, -30.0, 300.0}) {
    EXPECT_LT(error_over_slack(Op::Tanh, off, 1.5708, std::tanh(Wide(off, 1.5708))), 0.5) << off;
    const Wide sigmoid = 1.0L / (1.0L + std::exp(-Wide(off, 3.1416)));
    EXPECT_LT(error_over_slack(Op::Sigmoid, off, 3.1416, sigmoid), 0.5) << off;
  }
}

TEST(CpuBackEnd, RefusesAGridBarrierThatCouldHang) {
  const Workload w = workload("x: f32[2, 9000]", kSoftmax);
  Rig rig(Backend::Cpu);
  Generated code = generate(space_of(w).build(exactly({{"grid_combine", "grid"}})).schedule);
  code.plan.launches[0].cooperating_blocks = 0;
  EXPECT_THAT(rig.check(w, code.plan, rig.compile(rig.source_of(code))),
              HasSubstr("not cooperative"));
}

struct Fault {
  const char* family;
  const char* right;
  const char* wrong;
};

TEST(Checks, CatchFaultsThatArePutIn) {
  const std::vector<Fault> faults = {
      {"reduced, kept, reduced", "return u * Step < left;", "return u * Step < left - 1;"},
      {"packed row", "if (edge_live(0))", "if (false)"},
      {"packed row", "DEV void sync_block() { machine->sync_block(); }",
       "DEV void sync_block() {}"},
      {"flat tile", "\n  sync_block();\n  Array", "\n  Array"},
      {"lanes", "int j = v[0].kSize - 1; j >= 0; --j", "int j = 0; j < v[0].kSize; ++j"},
      {"last block", "ticket >= last ? 0 : ticket + 1", "ticket + 1"},
      {"polled", "write_slot(slots + number, 0);", ""},
      {"polled", "return *shown == blocks - 1;", "return blockIdx.y == 1;"},
      {"row across the grid", "machine->await_arrivals(counter);", ""},
      {"tiered row", "if (step < ", "if (step <= "},
      {"crossed tile", "\n  sync_block();\n  UNROLL", "\n  UNROLL"},
      {"masked loads", " |= v", " |= !v"},
      {"cluster", "  mbarrier_wait(mbarrier);", ""},
      {"cluster", "if (First) cluster_await_peers();\n    for (int peer", "for (int peer"},
      {"peeled stream", "const Index head = minimum<Index>(",
       "const Index head = 1 + minimum<Index>("}};
  Rig rig(Backend::Cpu);
  const std::vector<Family> all = families();
  for (const Fault& fault : faults) {
    const Family& family = *std::ranges::find(all, fault.family, &Family::trait);
    const Generated code =
        generate(space_of(family.workload).build(exactly(family.config)).schedule);
    std::string source = rig.source_of(code);
    const size_t at = source.find(fault.right);
    ASSERT_NE(at, std::string::npos) << fault.right;
    source.replace(at, std::string_view(fault.right).size(), fault.wrong);
    EXPECT_NE(rig.check(family.workload, code.plan, rig.compile(source)), "") << fault.wrong;
  }
}

}  // namespace
}  // namespace redtune::test
