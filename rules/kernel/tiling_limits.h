// Bounds on unrolling. Beyond them kernels compile slowly and spill registers.
#pragma once

#include "ir/schedule/schedule.h"

namespace redtune {

inline constexpr i64 kMaxUnroll = 32;
inline constexpr i64 kMaxElementsPerThread = 128;

inline i64 elements_per_thread(const Kernel& kernel) {
  return kernel.kept.unroll * kernel.kept.vector * kernel.swept.unroll * kernel.swept.vector;
}

/// The most that the swept loop may be unrolled, given the kernel's other factors.
inline i64 max_swept_unroll(const Kernel& kernel) {
  return std::clamp<i64>(kMaxElementsPerThread * kernel.swept.unroll / elements_per_thread(kernel),
                         1, kMaxUnroll);
}

/// Drops the serial loop if the other factors cover every extent of the domain.
inline void settle_serial(Loop& loop, const Domain& domain) {
  loop.serial =
      loop.grid != loop.tiles() && domain.highest(loop.tiles()) > domain.lowest(loop.grid);
}

}  // namespace redtune
