// Concatenations, pads and block formats, as kernels.
#include <regex>

#include "tests/support/rig.h"

namespace redtune::test {
namespace {

/// The bytes of each piece in which the one kernel of the usual schedule loads its 16-bit floats.
std::set<int> widths_of_loads(const std::string& inputs, const std::string& program,
                              const std::string& more = "") {
  const Workload w = workload(inputs, program, more);
  const Generated code = generate(space_of(w).usual().schedule);
  EXPECT_EQ(code.kernels.size(), 1) << program;
  const std::string text = code.listing();
  const std::regex pack(R"(Pack<f16, \d+, (\d+)>|load_one\(&in_)");
  std::set<int> widths;
  for (std::sregex_iterator each(text.begin(), text.end(), pack); each != std::sregex_iterator();
       ++each)
    widths.insert((*each)[1].matched ? std::stoi((*each)[1]) : 2);
  return widths;
}

TEST(Concatenation, CostsNoKernelAndKeepsTheVectorsThatItsBordersAllow) {
  const auto whole = ElementsAre(16);
  EXPECT_THAT(
      widths_of_loads("x: f16[512, 128]",
                      "a, b = F.rms_norm(x, 128).chunk(2, -1); y = f16(cat([-b, a], -1) * x)"),
      whole);
  EXPECT_THAT(widths_of_loads("a: f16[512, 640]; b: f16[512, 328]",
                              "y = f16(F.layer_norm(cat([a, b], 1), 968))"),
              whole);
  EXPECT_THAT(widths_of_loads("a: f16[8, 40, 256]; b: f16[8, 20, 256]",
                              "y = f16(F.group_norm(cat([a, b], 1), 4))"),
              whole);
  EXPECT_THAT(
      widths_of_loads("x: f16[55, 64]", "y = max(pad(x, ((1, 0), (0, 0))).reshape(28, 2, 64), 1)"),
      whole);
  EXPECT_THAT(widths_of_loads("a: f16[N, 256]; b: f16[1, 256]", "y = f16(softmax(cat([a, b])))",
                              R"("dims": {"N": [1, 99]})"),
              whole);
}

TEST(BlockFormats, AreOneKernelWithTheirScales) {
  for (const char* program : {"g = x.view(64, -1, 16); s = f8e4m3(max(abs(g), -1) / 6); y = "
                              "f4e2m1x2((g / s[..., None]).flatten(1))",
                              "g = x.view(64, -1, 32); s = f8e8m0(max(abs(g), -1) / 448); y = "
                              "f8e4m3(g / s[..., None]).flatten(1)"}) {
    const Workload w = workload("x: bf16[64, 1024]", program, R"("outputs": ["s", "y"])");
    EXPECT_EQ(space_of(w).usual().schedule.kernels.size(), 1) << program;
  }
}

using Views = OnEachBackend;
INSTANTIATE_ON_EACH_BACKEND(Views);

TEST_P(Views, NoPieceIsReadWhileItIsEmpty) {
  const Workload w =
      workload("a: f32[3, N]; b: f32[3, K]",
               "y = sum(cat([a, b[:, 1:] * 2, pad(a[:, 2:], ((0, 0), (K, 1)))], 1), 0)",
               R"("dims": {"N": [0, 4], "K": [0, 4]})");
  const Generated code = generate(space_of(w).usual().schedule);
  const std::string binary = rig().compile(rig().source_of(code));
  for (const Point& point : {Point{0, 0}, Point{0, 3}, Point{2, 1}, Point{4, 4}})
    EXPECT_EQ(rig().check(w, code.plan, binary, point), "") << w.signature.describe(point);
}

TEST_P(Views, AShiftAlongADimMayBeInPlace) {
  const Workload w = workload("x: f32[M, 4]; z: f32[1, 4]", "y = cat([z, x[:-1]])",
                              R"("dims": {"M": [1, 9]}, "in_place": {"y": "x"})");
  for (const i64 rows : {1, 9}) EXPECT_EQ(rig().check(w, Config{}, {rows}), "");
}

TEST_P(Views, NeighboursAlongAShortAxisAreReplacedWithoutACopy) {
  for (const auto& [inputs, program] :
       {std::pair("x: f32[40, 64]; c: f32[32]",
                  "a, b = x.chunk(2, -1); y = cat([a * c - b, b * c + a], -1)"),
        {"x: f32[40, 64]", "a, b = x[:, ::2], x[:, 1::2]; y = stack([-b, a], -1).flatten(1)"},
        {"x: f32[40, 64]", "a, b = F.rms_norm(x, 64).chunk(2, -1); y = cat([-b, a], -1)"},
        {"x: f32[300, 4]; z: f32[300, 1]",
         "s = cat([x[:, 1:], z], 1); y = s - sum(s * s, 1, keepdims=True)"}}) {
    const Workload w = workload(inputs, program, R"("in_place": {"y": "x"})");
    const Candidate usual = space_of(w).usual();
    EXPECT_EQ(usual.schedule.kernels.size(), 1) << program;
    EXPECT_EQ(rig().check(w, usual.config), "") << program;
  }
}

}  // namespace
}  // namespace redtune::test
