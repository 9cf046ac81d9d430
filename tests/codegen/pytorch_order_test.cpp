// `"order": "pytorch"`. tests/python/test_order.py compares the order itself with PyTorch's.
#include "database/json_table.h"
#include "frontend/job.h"
#include "ir/order/pytorch.h"
#include "runtime/operation.h"
#include "search/recompile.h"
#include "tests/support/rig.h"

namespace redtune::test {
namespace {

Workload in_order(const std::string& input, const std::string& program,
                  const std::string& dims = "{}") {
  return workload(input, program, R"("order": "pytorch", "dims": )" + dims);
}

std::string order_at(const Workload& w, const Domain& domain, const Point& point) {
  const FoldOrder order = pytorch_order(w, target(), domain).order;
  std::string text =
      fmt::format("{} parts, {} chains:", evaluate(order.parts, point), order.chains);
  for (const Fold& fold : order.folds) text += fmt::format(" {}", fold.count);
  return text;
}

TEST(PyTorchOrder, FollowsTheShapeTheAlignmentAndTheTarget) {
  const auto of = [](const char* input, const char* program) {
    return order_at(in_order(input, program), {}, {});
  };
  EXPECT_EQ(of("x: f32[4096, 33]", "y = sum(x, axis=1)"), "1 parts, 128 chains: 4 32 1");
  EXPECT_EQ(of("x: bf16[4096, 4096]", "y = sum(x, axis=1)"), "1 parts, 256 chains: 8 32 1");
  EXPECT_EQ(of("x: f32[2**24]", "y = sum(x)"), "528 parts, 2048 chains: 4 512 1");
  EXPECT_EQ(of("x: f32[2048, 768]", "y = sum(x, axis=0)"), "32 parts, 16 chains: 4 1 4");
  EXPECT_EQ(of(R"(x: {"type": "f32[2048, 768]", "offset": 2})", "y = sum(x, axis=0)"),
            "16 parts, 32 chains: 4 1 8");
  const Workload all = in_order("x: f32[2**24]", "y = sum(x)");
  EXPECT_EQ(pytorch_order(all, target("a100"), {}).order.parts, 432);
}

TEST(PyTorchOrder, EachPointLiesInOneBucketWhoseOrderIsItsOwn) {
  const std::string two = R"({"M": [0, 20000], "N": [1, 9000]})";
  Random random(1);
  for (const Workload& w : {
           in_order("x: f32[M, N]", "y = sum(x, axis=0)", two),
           in_order("x: f16[M, N]", "y = mean(x, axis=1)", two),
           in_order("x: f32[M, N, 64]", "y = sum(x, axis=2)", two),
           in_order(R"(x: {"type": "f32[M, 256]", "strides": ["N", 1]})", "y = sum(x)", two),
       }) {
    const std::vector<Domain> domains = pytorch_domains(w, target());
    for (int i = 0; i < 500; ++i) {
      Point point;
      for (const Dim& dim : w.signature.dims)
        point.push_back(dim.range.low +
                        static_cast<i64>(pick(random, dim.range.high) >> pick(random, 14)));
      const auto holds_it = [&](const Domain& domain) { return domain.contains(point); };
      ASSERT_EQ(std::ranges::count_if(domains, holds_it), 1) << w.signature.describe(point);
      EXPECT_EQ(order_at(w, *std::ranges::find_if(domains, holds_it), point),
                order_at(w, Domain::at(point), point))
          << w.definition << w.signature.describe(point);
    }
  }
}

TEST(PyTorchOrder, WhatCannotBeKeptIsRefused) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"x: f32[8, 8]", "y = max(x, axis=1)", "one sum or mean"},
      {"x: f32[8, 8]", "y = sum(x * 2, axis=1)", "one sum or mean"},
      {"x: f32[8, 8]", "y = sum(x, axis=1) / 8", "one sum or mean"},
      {"x: f32[8, 8, 8]", "y = sum(x, axis=1).T", "one sum or mean"},
      {"x: f32[8, 8]", "y = sum(x.T, axis=1)", "declare the strides"},
      {"x: bf16[8, 8]", "y = x.float().sum(1)", "of x itself"},
      {"x: i32[8]", "y = sum(x)", "only f16, bf16, f32 and f64"},
      {"x: f32[8]; z: f32[8]", "y = sum(x)", "one input"},
      {"x: f32[2**29 + 1]", "y = sum(x)", "below 2 GiB"},
      {R"(x: {"type": "f32[8]", "strides": [-1]})", "y = sum(x)", "no negative strides"},
      {R"(x: {"type": "f32[2, 12, 1]", "strides": [1, 0, 4]})", "y = sum(x)", "a single element"},
      {"x: f32[A, B, C]", "y = sum(x)", "more than 300 buckets"}};
  for (const auto& each : cases) {
    const auto tune = [&] {
      const char* dims = R"({"A": [1, 500], "B": [1, 500], "C": [1, 500]})";
      pytorch_domains(in_order(each[0], each[1], dims), target());
    };
    EXPECT_THAT(input_error(tune), HasSubstr(each[2])) << each[1];
  }
  EXPECT_THAT(input_error([] { workload("x: f32[8]", "y = sum(x)", R"("order": "numpy")"); }),
              HasSubstr("can only be \"pytorch\""));
  const Workload rows = in_order("x: f32[8, N]", "y = sum(x, axis=1)", R"({"N": [8, 16]})");
  EXPECT_THROW(space_of(rows), Refusal);
}

using KeepingOrder = OnEachBackend;
INSTANTIATE_ON_EACH_BACKEND(KeepingOrder);

TEST_P(KeepingOrder, EverySchedulesBitsAreTheReferences) {
  Random random(2);
  for (const Workload& w : {
           in_order("x: f32[70, 33]", "y = mean(x, axis=1)"),
           in_order(R"(x: {"type": "f64[5, 1001]", "offset": 3})", "y = sum(x, axis=1)"),
           in_order(R"(x: {"type": "f16[2, 70001]", "offset": 5})", "y = sum(x, axis=1)"),
           in_order("x: f32[1100, 132]", "y = sum(x, axis=0, keepdims=True)"),
           in_order("x: bf16[40, 3, 300]", "y = bf16(mean(x, axis=(0, 2)))"),
           in_order("x: f32[3, 0]", "y = mean(x, axis=1)"),
       }) {
    Space space(w, rig().device().target(), {});
    for (int i = 0; i < 3; ++i) {
      const Config config = space.sample(random).config;
      EXPECT_EQ(rig().check(w, config), "") << w.definition << to_string(config);
    }
  }
}

TEST_P(KeepingOrder, TheReferenceSeesAnotherOrder) {
  const Workload free = workload("x: f32[8, 4096]", "y = sum(x, axis=1)");
  const Generated code = generate(Space(free, rig().device().target(), {}).usual().schedule);
  EXPECT_THAT(rig().check(in_order("x: f32[8, 4096]", "y = sum(x, axis=1)"), code.plan,
                          rig().compile(rig().source_of(code))),
              HasSubstr("within 0"));
}

TEST_P(KeepingOrder, ATableKeepsItsCasesApartAndRefusesTheRest) {
  const Workload w = in_order("x: f32[300, N]", "y = sum(x, axis=0)", R"({"N": [200, 230]})");
  Table table{w.name, w.definition, w.signature, rig().device().target()};
  for (const Domain& domain : pytorch_domains(w, table.target))
    table.entries.push_back({domain, {}});
  const Json exported = Json::parse(encode_json_table({table}));
  EXPECT_EQ(exported["workloads"][0]["order"], "pytorch 2.11");
  table = decode_json_table(exported, parse_workload).at(0);
  EXPECT_EQ(table.format_version(), 2);

  const auto domain_for = [&](i64 n) {
    return table.entries[Operation(table, nullptr).select(&n)].domain.describe(w.signature);
  };
  EXPECT_EQ(domain_for(204), "N=200..230/4");
  EXPECT_EQ(domain_for(206), "N=200..230/2*odd");
  EXPECT_EQ(domain_for(207), "N=200..230*odd");
  EXPECT_EQ(Domain::parse(w.signature, domain_for(207), "N=207").odd, 1);
  table.entries.erase(table.entries.begin());
  for (const i64 n : {204, 231})
    EXPECT_THAT(input_error([&] { domain_for(n); }), HasSubstr("cannot keep the order"));

  CompilePool compilers(redtune_program(), GetParam());
  table.target.sm_count /= 2;
  const Operation elsewhere(compile_table(table, compilers), &rig().device());
  EXPECT_THAT(input_error([&] { elsewhere.select(Point{207}.data()); }), HasSubstr("other SMs"));
}

}  // namespace
}  // namespace redtune::test
