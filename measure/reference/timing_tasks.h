// The tasks that serve timing rather than checking.
#pragma once

#ifndef __CUDACC_RTC__
#include "measure/reference/tasks.h"
#endif

namespace redtune::reference {

struct alignas(16) Line {
  Bits low;
  Bits high;
};

/// Only reads and writes, to show the least time that a workload's bytes take.
struct StreamTask {
  static constexpr int kMostUnroll = 4;
  static constexpr int kBlock = 256;
  const Line* from = nullptr;
  Line* to = nullptr;
  Whole reads = 0;
  Whole writes = 0;
  int unroll = 1;

  Whole threads() const {
    return ((reads > writes ? reads : writes) / kBlock / unroll + 1) * kBlock;
  }

  void operator()(Whole i) const {
    const Whole first = i / kBlock * kBlock * unroll + i % kBlock;
    Line lines[kMostUnroll] = {};
    for (Whole u = 0; u < kMostUnroll; ++u) {
      if (u < unroll && first + u * kBlock < reads) lines[u] = from[first + u * kBlock];
    }
    for (Whole u = 0; u < kMostUnroll; ++u) {
      // A line's halves never differ, but asking keeps its load alive.
      if (u < unroll && first + u * kBlock < writes)
        to[first + u * kBlock] = lines[u];
      else if (lines[u].low != lines[u].high)
        *to = lines[u];
    }
  }
};

/// Reads a large buffer, which leaves L2 cold and clean. Writing would leave it dirty.
struct EvictTask {
  Line* lines = nullptr;

  void operator()(Whole i) const {
    const Line line = lines[i];
    if (line.low != line.high) lines[i].low = 0;
  }
};

/// Spins on the GPU's clock, and adds up the time in which it did not run. It has no host twin.
struct WatchTask {
  Bits duration_ns = 0;
  Bits* lost_ns = nullptr;

#ifdef __CUDACC_RTC__
  static Bits now_ns() {
    Bits time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  }

  void operator()(Whole) const {
    constexpr Bits kShortestGapNs = 50000;
    const Bits start = now_ns();
    Bits lost = 0;
    for (Bits last = start; last - start < duration_ns;) {
      const Bits now = now_ns();
      if (now - last > kShortestGapNs) lost += now - last;
      last = now;
    }
    *lost_ns = lost;
  }
#endif
};

}  // namespace redtune::reference
