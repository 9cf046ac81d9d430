// The shared memory and registers that a kernel's steps need.
#pragma once

#include <map>

#include "ir/schedule/steps.h"

namespace redtune {

/// Byte offsets into a block's shared memory.
struct SharedLayout {
  std::map<size_t, i64> combines;  ///< Scratch for each combine, by the number of its sweep.
  i64 combine_bytes = 0;           ///< Of them all. A kernel that loops over rows has two sets.
  /// For each scan and TopK, scratch through which a row's warps pass results.
  std::map<ValueId, i64> exchanges;
  i64 lists = 0;                    ///< Those of a TopK, one for each of the block's rows.
  i64 bins = 0;                     ///< Their histograms.
  i64 totals = 0;                   ///< Those that a scan gets from a cluster's earlier blocks.
  i64 ticket = 0;                   ///< Of a block that looks back.
  std::map<ValueId, Expr> loads;    ///< The block's tiles, or each thread's own.
  std::map<BufferId, Expr> stores;  ///< The block's tiles.
  Expr bytes = 0;
};

SharedLayout shared_layout(const LoweredKernel& lowered);

/// Half of the scratch for an exchange: what all warps pass at once for this scan or TopK.
i64 exchange_bytes(const Kernel& kernel, const Value& reduction);

/// A rough count of one thread's registers.
i64 estimate_registers(const LoweredKernel& lowered);

/// The shared memory that CUDA keeps for itself in each block.
inline constexpr i64 kReservedShared = 1024;

/// What one thread, and what one block, may have.
i64 register_limit(const Target& target, const Kernel& kernel);
i64 shared_limit(const Target& target, const Kernel& kernel);

/// What the kernel needs more of than it may have; empty if it fits.
std::string shortage(const LoweredKernel& lowered);

}  // namespace redtune
