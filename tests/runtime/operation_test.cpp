#include "runtime/operation.h"

#include <cstdlib>

#include "database/database.h"
#include "measure/timing/benchmark.h"
#include "runtime/dim_solver.h"
#include "runtime/library.h"
#include "search/recorded_shapes.h"
#include "tests/support/rig.h"
#include "tools/verify.h"

namespace redtune::test {
namespace {

TEST(BucketIndex, AgreesWithAPlainScan) {
  std::vector<Bucket> buckets;
  for (i64 m = 1; m < 40; m += m / 2 + 1) {
    for (i64 n = 2; n < 40; n += m % 7 + 1) buckets.push_back({{m, m + m / 2}, {n, n + m % 7}});
  }
  const BucketIndex index(buckets, 2);
  for (const i64 far : {-kMaxI64, kMaxI64})
    EXPECT_EQ(index.find(Point{far, 2}.data()), BucketIndex::kNone);
  for (i64 i = 0; i < i64{70} * 70; ++i) {
    const Point point = {i / 70, i % 70};
    const auto found = std::ranges::find_if(buckets, [&](const Bucket& b) {
      return b[0].contains(point[0]) && b[1].contains(point[1]);
    });
    ASSERT_EQ(index.find(point.data()),
              found == buckets.end() ? BucketIndex::kNone : found - buckets.begin());
  }
}

TEST(DimSolver, ReadsDimsFromExtentsAndStrides) {
  const Workload w = workload(R"(x: {"type": "f32[M, 2 * N + 1]", "strides": ["LD", 1]})",
                              "y = sum(x)", R"("dims": {"M": [1, 9], "N": [1, 9], "LD": [1, 99]})");
  const auto solve = [&](const Point& shape, const Point& strides) {
    Point dims(3, DimSolver::kUnknown);
    DimSolver(w.signature).solve(std::vector<Layout>{{shape, strides}}, dims);
    return dims;
  };
  EXPECT_THAT(solve({4, 7}, {16, 1}), ElementsAre(4, 3, 16));
  EXPECT_THAT(input_error([&] { solve({4, 8}, {16, 1}); }), HasSubstr("x has the shape [4, 8]"));
  EXPECT_THAT(input_error([&] { solve({4, 7}, {}); }), HasSubstr("do not tell the dim LD"));
}

TEST(Library, TakesAnotherModelsKernelsOnlyWithinAnArchitecture) {
  const std::vector<Table> tables = {made_up_table(workload("x: f32[64]", "y = sum(x)"))};
  EXPECT_EQ(tables_that_run_on(tables, target("h200")).at(0).target.name, target("h100").name);
  EXPECT_THAT(input_error([&] { tables_that_run_on(tables, target("a100")); }),
              HasSubstr("cannot run on \"NVIDIA A100"));
}

class Operations : public OnEachBackend {
 protected:
  /// What a launch gets wrong, with argument `moved` one element past its alignment.
  std::string check(const Workload& w, const Operation& op, const Point& point,
                    CheckedWorkspace& workspace, int moved = -1) {
    Signature signature = w.signature;
    if (moved >= 0) ++signature.arguments[moved].offset;
    Arguments arguments(rig().device(), signature, point);
    arguments.generate(rig().tasks(), reference::Data::Normal, 1);
    arguments.poison_outputs(0xFF);
    workspace.prepare(op.workspace_bytes(point.data()));
    op.launch(workspace.call(point, arguments));
    const std::string problem = Expected(rig().tasks(), w, point, arguments).mismatch(arguments);
    return workspace.was_left_clean() ? problem : "a counter was left set";
  }
};
INSTANTIATE_ON_EACH_BACKEND(Operations);

TEST_P(Operations, MisalignedPointersAndUntunedDimsTakeTheGeneralKernel) {
  const Workload w =
      workload("x: bf16[M, 512]; w: bf16[512]", kRmsNorm, R"("dims": {"M": [1, 8]})");
  const Operation op(rig().table(w, {{Domain::tuned(w.signature), {}}}), &rig().device());
  CheckedWorkspace workspace(rig().device());
  for (const int moved : {-1, 0, 1, 2}) EXPECT_EQ(check(w, op, {5}, workspace, moved), "") << moved;
  for (const i64 rows : {0, 9, 300}) EXPECT_EQ(check(w, op, {rows}, workspace), "") << rows;
  EXPECT_THAT(op.describe(op.select(Point{8}.data())), HasSubstr(R"("match":"bucket")"));
  EXPECT_THAT(op.describe(op.select(Point{9}.data())), HasSubstr(R"("match":"fallback")"));
}

TEST_P(Operations, OpsAndBucketsTakeTurnsOnOneWorkspace) {
  const std::string dims = R"("dims": {"N": [4000, 40000]})";
  const Workload sum = workload("x: f32[3, N]", "y = sum(x, axis=1)", dims);
  const Workload columns = workload("x: f32[N, 4]", "y = argmax(x, axis=0)", dims);
  const auto entries = [](const char* first, const char* second) {
    return std::vector<Entry>{
        {{{{4000, 9000}}, {1}, false, {5000}}, {{"grid_combine", first}, {"tree_reduce_num", 32}}},
        {{{{9001, 40000}}, {1}, false, {20000}},
         {{"grid_combine", second}, {"tree_reduce_num", 32}}}};
  };
  const Operation a(rig().table(sum, entries("last_block", "second_kernel")), &rig().device());
  const Operation b(rig().table(columns, entries("second_kernel", "last_block")), &rig().device());
  CheckedWorkspace workspace(rig().device());
  workspace.prepare(std::max(a.workspace_bytes(nullptr), b.workspace_bytes(nullptr)));
  for (const i64 n : {4001, 12345, 9000, 9001}) {
    EXPECT_EQ(check(sum, a, {n}, workspace), "") << n;
    EXPECT_EQ(check(columns, b, {n}, workspace), "") << n;
  }
}

TEST_P(Operations, RefuseWhatWouldGoWrong) {
  const Workload w = workload("x: f32[N]", "y = argmax(reshape(x, (-1, 4)))",
                              R"("dims": {"N": {"range": [4000, 40000], "multiple_of": 4}})");
  const Operation op(
      rig().table(w, {{Domain::tuned(w.signature), {{"grid_combine", "last_block"}}}}),
      &rig().device());
  const Arguments arguments(rig().device(), w.signature, {4000});
  const auto error = [&](i64 n, void* x) {
    const std::array<void*, 2> args = {x, arguments.pointers()[1]};
    return input_error([&] { op.launch({&n, args.data()}); });
  };
  char* const x = static_cast<char*>(arguments.pointers()[0]);
  EXPECT_THAT(error(-4, x), HasSubstr("negative"));
  EXPECT_THAT(error(4001, x), HasSubstr("reshape"));
  EXPECT_THAT(error(0, x), HasSubstr("empty"));
  EXPECT_THAT(error(i64{1} << 62, x), HasSubstr("overflows"));
  EXPECT_THAT(error(4000, nullptr), HasSubstr("is null"));
  EXPECT_THAT(error(4000, x + 1), HasSubstr("not aligned"));
  EXPECT_THAT(error(4000, x), HasSubstr("the workspace has 0 bytes"));
}

TEST_P(Operations, VerifyFindsBucketsThatSumInDifferentOrders) {
  const std::string dims = R"("dims": {"M": [1, 12]})";
  const Workload loose = workload("x: f32[M, 512]", "y = sum(x, axis=1)", dims);
  Table table = rig().table(loose, {{{{{1, 4}}, {1}, false, {2}}, {{"tree_reduce_num", 128}}},
                                    {{{{5, 12}}, {1}, false, {8}}, {{"tree_reduce_num", 8}}}});
  EXPECT_THAT(verify_table(table, rig().tasks(), kMaxI32).problems, testing::IsEmpty());
  table.definition =
      workload("x: f32[M, 512]", "y = sum(x, axis=1)", dims + R"(, "invariant_over": ["M"])")
          .definition;
  EXPECT_THAT(verify_table(table, rig().tasks(), kMaxI32).problems,
              ElementsAre(HasSubstr("y at M=1 differs")));
}

TEST_P(Operations, RecordedShapesAreWhatTuneReads) {
  const TestDirectory dir;
  const Workload w = workload("x: f32[M]", "y = sum(x)", R"("dims": {"M": [1, 64]})");
  Database(dir / "a.db", Database::Mode::Write)
      .publish(rig().table(w, {{Domain::tuned(w.signature), {}}}));
  setenv("REDTUNE_RECORD", (dir / "shapes.jsonl").c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  {
    std::unique_ptr<Device> device = on_gpu() ? open_gpu(0) : open_cpu(target(), 1);
    Device& borrowed = *device;
    const Library library(dir / "a.db", std::move(device));
    const Arguments arguments(borrowed, w.signature, {64});
    const CheckedWorkspace workspace(borrowed);
    for (const i64 m : {7, 64, 7}) library.find("w").launch(workspace.call({m}, arguments));
    borrowed.synchronize();
  }
  unsetenv("REDTUNE_RECORD");  // NOLINT(concurrency-mt-unsafe)
  EXPECT_EQ(read_shapes(dir / "shapes.jsonl", {w})["w"], (ShapeWeights{{{7}, 2}, {{64}, 1}}));
}

}  // namespace
}  // namespace redtune::test
