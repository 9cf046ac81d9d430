// The shared memory and registers that a tiled kernel needs.
#pragma once

#include <map>

#include "ir/schedule/access.h"

namespace redtune {

/// Byte offsets into a block's shared memory.
struct SharedLayout {
  std::vector<i64> combines;        ///< Scratch for each sweep's combine.
  i64 combine_bytes = 0;            ///< Of them all. A kernel that loops over rows has two sets.
  std::map<ValueId, Expr> loads;    ///< Flat tiles or stashed rows.
  std::map<BufferId, Expr> stores;  ///< Flat tiles.
  Expr bytes = 0;
};

SharedLayout shared_layout(const Schedule& schedule, const Kernel& kernel, const Dataflow& flow);

/// The size of the state that holds all of a sweep's row reductions.
i64 state_bytes(const Schedule& schedule, const Sweep& sweep);

/// The lanes of one warp that share a row.
i64 lanes_in_warp(const Kernel& kernel);

/// The single elements that each thread takes from a peeled row's ends.
i64 edge_unroll(const Kernel& kernel);

/// Whether `load` is read once, before the first sweep, and then stays in registers.
bool is_held(const Kernel& kernel, const Dataflow& flow, ValueId load);

/// A rough count of one thread's registers.
i64 estimate_registers(const Schedule& schedule, const Kernel& kernel, const Dataflow& flow);

}  // namespace redtune
