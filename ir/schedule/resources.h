// The shared memory and registers that a kernel's steps need.
#pragma once

#include <map>

#include "ir/schedule/steps.h"

namespace redtune {

/// Byte offsets into a block's shared memory.
struct SharedLayout {
  std::map<size_t, i64> combines;   ///< Scratch for each combine, by the number of its sweep.
  i64 combine_bytes = 0;            ///< Of them all. A kernel that loops over rows has two sets.
  std::map<ValueId, Expr> loads;    ///< Flat tiles or stashed rows.
  std::map<BufferId, Expr> stores;  ///< Flat tiles.
  Expr bytes = 0;
};

SharedLayout shared_layout(const LoweredKernel& lowered);

/// A rough count of one thread's registers.
i64 estimate_registers(const LoweredKernel& lowered);

}  // namespace redtune
