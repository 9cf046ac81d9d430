// Bounds on the factors of a tiling, which several rules share. Kernels that are unrolled further
// compile slowly and spill registers.
#pragma once

#include "ir/schedule/dataflow.h"

namespace redtune {

inline constexpr i64 kMaxUnroll = 32;
inline constexpr i64 kMaxElementsPerThread = 128;
inline constexpr i64 kMostListEntriesPerThread = 16;

/// The most that the swept loop may be unrolled, given the kernel's other factors.
inline i64 max_swept_unroll(const Kernel& kernel) {
  return std::clamp<i64>(kMaxElementsPerThread * kernel.swept.unroll / kernel.elements_per_thread(),
                         1, kMaxUnroll);
}

inline i64 most_rows_a_thread(const Kernel& kernel) {
  constexpr i64 kMostRows = 8;
  // Rows that peel differently would each need their own bounds.
  if (moves_with(kernel.phase(), kernel.kept) || kernel.ranking || kernel.longest_run) return 1;
  return std::clamp<i64>(kMaxElementsPerThread / kernel.elements_per_thread(), 1, kMostRows);
}

/// A row's threads must hold a group, or a whole list, between them. A follower's rows must fill a
/// warp.
inline i64 needed_lanes(const Kernel& kernel) {
  const auto* following = std::get_if<sharing::Following>(&kernel.sharing);
  return std::max(kernel.ranking ? kernel.ranking->least_room() / kMostListEntriesPerThread
                                 : kernel.group / kernel.swept.vector,
                  following != nullptr ? kWarpSize / following->rows : 0);
}

inline std::string objection_to_lanes(const Kernel& kernel, i64 lanes) {
  if (lanes > kMaxThreads) return "a block has at most 1024 threads";
  if (!is_power_of_two(lanes) && (kernel.kept_fastest() || lanes % kWarpSize != 0))
    return "it must be a power of two, or whole warps along a row";
  if (const auto* following = std::get_if<sharing::Following>(&kernel.sharing)) {
    if (lanes > following->most_threads ||
        following->rows > following->rows_at_once(lanes) * most_rows_a_thread(kernel))
      return "the block has fewer threads";
    if (kernel.ranking && lanes > kWarpSize && following->rows > 1)
      return "a list that spans warps needs a block of its own";
  }
  if (lanes >= needed_lanes(kernel)) return "";
  return kernel.follows() ? "the block's rows need more lanes"
         : kernel.ranking ? "the list needs more lanes"
                          : "a group needs more lanes";
}

/// How many of the kernel's blocks one might ask an SM to hold.
inline std::vector<i64> residency_choices(const Target& target, const Kernel& kernel) {
  std::vector<i64> choices = {1, 2, 3, 4, 6, 8};
  std::erase_if(choices,
                [&](i64 n) { return n > 1 && n * kernel.threads() > target.threads_per_sm; });
  return choices;
}

/// Drops the serial loop if the other factors cover every extent of the domain.
inline void settle_serial(Loop& loop, const Domain& domain) {
  loop.serial =
      loop.grid != loop.tiles() && domain.highest(loop.tiles()) > domain.lowest(loop.grid);
}

}  // namespace redtune
