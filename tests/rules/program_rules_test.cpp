#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

TEST(AutoInline, FoldsPointwiseWorkIntoItsReduction) {
  const RuleEffect s = step(workload("x: f32[32, 64]", "y = sum(exp(x), axis=1)"), "AutoInline");
  EXPECT_EQ(s.before, R"(
kernel k0
  for s0 < 32, s1 < 64
    tmp0[s0, s1] = exp(x[s0, s1])
kernel k1
  for s0 < 32
    for r0 < 64
      v0 <- sum(tmp0[s0, r0])
    tmp1[s0] = v0
kernel k2
  for s0 < 32
    y[s0] = tmp1[s0]
)");
  EXPECT_EQ(s.after, R"(
kernel k0
  for s0 < 32
    for r0 < 64
      v0 <- sum(exp(x[s0, r0]))
    tmp1[s0] = v0
kernel k1
  for s0 < 32
    y[s0] = tmp1[s0]
)");
}

TEST(AutoInline, FoldsViewsIntoIndices) {
  const Workload w = workload("x: f32[4, 12]", "y = sum(reshape(x[::-1], (4, 3, 4)), axis=2)");
  EXPECT_THAT(step(w, "AutoInline").after, HasSubstr("sum(x[3 - s0, s1 * 4 + r0])"));
}

TEST(AutoInline, NeverInlinesAReductionOrDropsAnOutput) {
  const Workload w =
      workload("x: f32[4, 8]", "e = exp(x); y = max(sum(e, axis=1))", R"("outputs": ["e", "y"])");
  const std::string after = step(w, "AutoInline").after;
  EXPECT_THAT(after, HasSubstr("e[s0, s1] = exp(x[s0, s1])"));
  EXPECT_THAT(after, HasSubstr("<- max(tmp1[r0])"));
}

TEST(AutoInline, KeepsTheCodeOfALongProgramInProportion) {
  const auto size = [](const char* line, int times) {
    const Workload w =
        workload("x: i32[64, 512]", "a = x" + repeated(line, times) + "; y = sum(a)");
    return step(w, "AutoInline", {{"fuse", "epilogues"}}).after.size();
  };
  for (const char* line : {"; a = a - max(a, axis=0) - max(a, axis=1, keepdims=True)",
                           "; a = a[:, 1:] + a[:, :-1]", "; a = take_along_axis(a, a, 1)"})
    EXPECT_LT(size(line, 100), 8 * size(line, 20)) << line;
}

TEST(MergeReductions, JoinsSiblingsIntoOneSweep) {
  const RuleEffect s =
      step(workload("x: f32[4, 8]", "y = max(x, axis=1) - min(x, axis=1)"), "MergeReductions");
  EXPECT_THAT(s.before, HasSubstr("kernel k2"));
  EXPECT_EQ(s.after, R"(
kernel k0
  for s0 < 4
    for r0 < 8
      v0 <- min(x[s0, r0])
      v1 <- max(x[s0, r0])
    y[s0] = v1 - v0
)");
}

size_t sweeps_in(const std::string& nest) {
  size_t count = 0;
  for (size_t at = 0; (at = nest.find("for r0", at + 1)) != std::string::npos;) ++count;
  return count;
}

TEST(MergeReductions, ARunningMaximumSavesASweep) {
  const Workload w = workload("x: f32[4, 8]", kSoftmax);
  EXPECT_EQ(sweeps_in(step(w, "MergeReductions", {{"running_max", "no"}}).after), 3);
  const std::string online = step(w, "MergeReductions").after;
  EXPECT_EQ(sweeps_in(online), 2);
  EXPECT_THAT(online, Not(HasSubstr("kernel k1")));
}

TEST(MergeReductions, JoinsGroupsAndColumnsWithRows) {
  const std::string centred = "c = x - mean(x, axis=1, keepdims=True); ";
  const std::string outputs = R"("outputs": ["c", "y"])";
  EXPECT_THAT(
      step(workload("x: f32[8, 256]", centred + "y = max(reshape(c, (8, 8, 32)), axis=2)", outputs),
           "MergeReductions")
          .after,
      HasSubstr("over groups of 32"));
  EXPECT_THAT(
      step(workload("x: f32[8, 256]", centred + "y = sum(c, axis=0)", outputs), "MergeReductions")
          .after,
      HasSubstr("over rows"));
}

TEST(MergeReductions, RefusesWhatJoinsNothing) {
  const Workload w = workload("x: f32[4, 8]", "y = sum(x, axis=1)");
  EXPECT_THAT(refusal(w, {{"fuse", "rows"}}), HasSubstr("joins no more"));
  EXPECT_THAT(refusal(w, {{"running_max", "yes"}}), HasSubstr("no sum of exponentials"));
}

TEST(ProtectInPlace, CopiesOnlyWhereAWriteCouldPrecedeARead) {
  const std::string in_place = R"("in_place": {"y": "x"})";
  const RuleEffect safe = step(workload("x: f32[4, 8]", kSoftmax, in_place), "ProtectInPlace");
  EXPECT_EQ(safe.after, safe.before);
  EXPECT_EQ(step(workload("x: f32[8]", "y = x[::-1]", in_place), "ProtectInPlace").after, R"(
kernel k0
  for s0 < 8
    tmp1[s0] = x[7 - s0]
kernel k1
  for s0 < 8
    y[s0] = tmp1[s0]
)");
}

TEST(AlignIterSpace, OrdersKeptAndReducedAxesByStride) {
  const Workload w =
      workload("x: f32[2, 3, 5, 7]", "y = sum(transpose(x, (3, 0, 2, 1)), axis=(2, 3))");
  const RuleEffect s = step(w, "AlignIterSpace");
  EXPECT_THAT(s.before, HasSubstr("for s0 < 7, s1 < 2\n    for r0 < 5, r1 < 3"));
  EXPECT_EQ(s.after, R"(
kernel k0 (kept axis fastest)
  for s0 < 2, s1 < 7
    for r0 < 15
      v0 <- sum(x[s1 + s0 * 105 + r0 * 7])
    y[s1 * 2 + s0] = v0
)");
}

TEST(AlignIterSpace, WithoutAReductionFollowsTheOutput) {
  const Workload w = workload("x: f32[2, 3, 5]", "y = exp(transpose(x, (2, 1, 0)))");
  EXPECT_THAT(step(w, "AlignIterSpace").after, HasSubstr("for s0 < 5, s1 < 3\n    for r0 < 2"));
}

TEST(AlignIterSpace, DoesNotMergeAcrossPadding) {
  const Workload w = workload(R"(x: {"type": "f32[4, 6]", "strides": [8, 1]})", "y = sum(x)");
  EXPECT_THAT(step(w, "AlignIterSpace").after, HasSubstr("for r0 < 4, r1 < 6"));
}

}  // namespace
}  // namespace redtune::test
