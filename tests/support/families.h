#pragma once

#include "tests/support/workloads.h"

namespace redtune::test {

/// One small kernel of a schedule family.
struct Family {
  std::string trait;  ///< As traits_of names it.
  Workload workload;
  Config config;
};

inline std::vector<Family> families() {
  const auto rows = [](const char* type) { return workload(type, "y = argmax(x, axis=1)"); };
  const auto columns = [](const char* type) { return workload(type, "y = var(x, axis=0)"); };
  const auto held = [](const char* trait, const char* home, const char* combine) {
    return Family{trait,
                  workload("x: bf16[5, 6001]", kSoftmax),
                  {{"row_cache", home}, {"grid_combine", combine}, {"tree_reduce_num", 64}}};
  };
  const auto split = [&](const char* trait, const char* combine) {
    return Family{trait,
                  rows("x: f32[3, 20011]"),
                  {{"grid_combine", combine}, {"grid_reduce_num", 4}, {"tree_reduce_num", 64}}};
  };
  const auto with_rows = [](const std::string& line) {
    return workload("x: f32[300, 256]", "c = x - max(x, axis=1, keepdims=True); " + line,
                    R"("outputs": ["c", "y"])");
  };
  return {
      {"lanes", rows("x: f32[301, 64]"), {{"tree_reduce_num", 8}, {"spatial_inner_num", 2}}},
      {"flat tile",
       workload("x: f16[301, 197]", kSoftmax),
       {{"tree_reduce_num", 8}, {"vector_num", 1}}},
      {"peeled stream",
       rows("x: f16[5, 9001]"),
       {{"tree_reduce_num", 128}, {"reduce_inner_num", 2}, {"grid_combine", "none"}}},
      split("cluster", "cluster"),
      split("last block", "last_block"),
      split("second kernel", "second_kernel"),
      {"column tile",
       columns("x: bf16[1001, 136]"),
       {{"tree_reduce_num", 16}, {"grid_combine", "cluster"}}},
      {"thread per output",
       columns("x: f32[7, 1000]"),
       {{"tree_reduce_num", 1}, {"grid_combine", "none"}}},
      {"narrow column", columns("x: f32[5001, 3]"), {}},
      {"reduced, kept, reduced", workload("x: f32[9, 5, 196]", "y = var(x, axis=(0, 2))"), {}},
      held("packed row", "registers", "none"),
      held("widened row", "widened", "none"),
      held("shared row", "shared", "none"),
      held("reloaded row", "reloaded", "none"),
      held("row across a cluster", "registers", "cluster"),
      {"statistics, then apply", workload("x: f32[3, 9001]", kSoftmax), {{"fuse", "statistics"}}},
      {"rows and columns",
       with_rows("y = sum(c, axis=0)"),
       {{"resident_blocks", 1}, {"tree_reduce_num", 64}, {"warp_num", 2}}},
      {"groups", with_rows("y = sum(reshape(c, (300, 8, 32)), axis=2)"), {}},
      {"compensated",
       columns("x: f32[9001, 4]"),
       {{"tree_reduce_num", 1},
        {"reduce_inner_num", 2},
        {"grid_combine", "last_block"},
        {"grid_reduce_num", 8}}},
      {"gathered rows",
       workload(R"(x: bf16[50, 512]; t: {"type": "i32[33, 6, 1]", "values": [-60, 60]})",
                "y = sum(take_along_axis(x[None], t, axis=1), axis=1)"),
       {{"gather_rows", "yes"}, {"strip_num", 2}, {"vector_num", 8}}},
      {"transposed tile",
       workload("x: bf16[72, 136]", "y = f8e4m3(x).T; m = max(x)", R"("outputs": ["y", "m"])"),
       {{"cross_axes", "yes"}, {"cross_vector_num", 8}}},
      {"columns in batches",
       workload("x: f32[6, 150, 64]", "c = x - max(x, axis=2, keepdims=True); y = sum(c, axis=1)",
                R"("outputs": ["c", "y"])"),
       {{"fuse", "batches"}, {"resident_blocks", 1}, {"tree_reduce_num", 16}, {"warp_num", 2}}},
  };
}

}  // namespace redtune::test
