#include "ir/stored/json.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

TEST(Expr, SeesThroughAlgebra) {
  const Expr m = Expr::dim(0);
  const Expr n = Expr::dim(1);
  EXPECT_EQ((m + 1) * (n - 2), m * n - m * 2 + n - 2);
  EXPECT_EQ(exact_div(m * n * 6, n * 3), m * 2);
  EXPECT_EQ(exact_div(m * n + 1, n), std::nullopt);
}

TEST(Expr, AReshapesIndexCancelsToAPlainOffset) {
  const Shape shape = {Expr::dim(0), 6, Expr::dim(1)};
  const Expr flat = Expr::axis(0, product(shape));
  EXPECT_EQ(dot(unflatten(flat, shape), dense_strides(shape)), flat);
}

TEST(Expr, RefusesToOverflow) {
  EXPECT_THROW(Expr(kMaxI64) * 2, InputError);
  EXPECT_THROW(evaluate(Expr::dim(0) * Expr::dim(0), Point{i64{1} << 40}), InputError);
}

/// An expression, and its value worked out with plain integers.
std::pair<Expr, i64> random_expr(Random& random, const Point& dims, int depth) {
  const auto number = static_cast<i64>(pick(random, 12)) - 3;
  const size_t dim = pick(random, dims.size());
  if (depth == 0)
    return number % 2 == 0 ? std::pair(Expr(number), number)
                           : std::pair(Expr::dim(static_cast<int>(dim)), dims[dim]);
  const auto [a, x] = random_expr(random, dims, depth - 1);
  const auto [b, y] = random_expr(random, dims, depth - 1);
  switch (pick(random, 6)) {
    case 0: return {a + b, x + y};
    case 1: return {a - b, x - y};
    case 2: return {a * b, x * y};
    case 3: return {min(a, b), std::min(x, y)};
    case 4: return {max(a, b), std::max(x, y)};
    default: return {floor_div(a, abs(b) + 1), floor_div(x, std::abs(y) + 1)};
  }
}

TEST(Expr, SimplifyingKeepsValuesAndWhatItClaimsHolds) {
  Random random(1);
  for (int i = 0; i < 2000; ++i) {
    const Point dims = {4 * static_cast<i64>(pick(random, 6)), static_cast<i64>(pick(random, 21))};
    const auto [e, value] = random_expr(random, dims, 3);
    ASSERT_EQ(evaluate(e, dims), value) << i;
    ASSERT_TRUE(bounds(e, Bucket{{0, 20}, {0, 20}}).contains(value)) << i;
    ASSERT_TRUE(value >= 0 || !surely_nonnegative(e)) << i;
    const i64 divisor = known_divisor(e, Point{4, 1});
    ASSERT_EQ(divisor == 0 ? value : value % divisor, 0) << i;
    ASSERT_EQ(evaluate(Json(e).get<Expr>(), dims), value) << i;
  }
}

TEST(Domain, IsParsedBackFromItsText) {
  const Signature signature =
      workload("x: f32[M, N]", "y = sum(x)", R"("dims": {"M": [1, 99], "N": [1, 99]})").signature;
  const Domain parsed = Domain::parse(signature, "M=9..16 N=65..96/8", "M=12 N=72");
  EXPECT_EQ(parsed.bucket, (Bucket{{9, 16}, {65, 96}}));
  EXPECT_THAT(parsed.multiples, ElementsAre(1, 8));
  EXPECT_THAT(parsed.typical, ElementsAre(12, 72));
  EXPECT_THROW(Domain::parse(signature, "M=9..16", "M=12"), InputError);
}

}  // namespace
}  // namespace redtune::test
