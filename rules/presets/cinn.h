// The default tile heuristic of PaddlePaddle's CINN: the baseline that tuning is measured against.
#pragma once

#include "rules/space.h"

namespace redtune {

struct CinnTile {
  i64 warp_num = 1;
  i64 tree_reduce_num = 1;
  i64 spatial_inner_num = 1;
  i64 grid_reduce_num = 1;
  i64 vector_num = 1;

  friend bool operator==(const CinnTile&, const CinnTile&) = default;
};

struct CinnProblem {
  i64 outputs = 1;
  i64 reduced = 1;  ///< Elements for each output.
  bool innermost_reduced = true;
  bool broadcast_back = false;
};

CinnTile cinn_tile(const CinnProblem& problem, i64 sm_count);

/// That tile for each reducing kernel, or the nearest that the rules allow.
Candidate cinn_default(Space& space);

}  // namespace redtune
