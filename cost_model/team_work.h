// What a row's threads spend on the work that they do together within a sweep.
#pragma once

#include "ir/schedule/schedule.h"

namespace redtune {

inline constexpr double kL2LatencyUs = 0.25;

/// Of one thread, for one row.
struct Work {
  double instructions = 0;
  double latency_us = 0;
};

/// For one scan over so many tiles.
Work scan_work(const Schedule& schedule, const Kernel& kernel, double tiles);

/// For finding and sorting the best of so many tiles of random data.
Work list_work(const Schedule& schedule, const Kernel& kernel, ValueId list, double tiles);

}  // namespace redtune
