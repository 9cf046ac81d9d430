// What to expect of runs, whose lengths come from data.
#pragma once

#include "ir/schedule/schedule.h"

namespace redtune {

struct LongestRun {
  double length = 0;
  double share = 0;  ///< Of its axis.
};

/// That of the job's test data, whose lengths are log-normal.
LongestRun longest_run_in(const Signature& signature, const Point& point);

/// The tiles that a warp takes on average. A run's last is part empty, and a warp goes on until its
/// longest run ends.
double steps_in_runs(const Schedule& schedule, const Kernel& kernel);

}  // namespace redtune
