// The end of a search: its best few are timed again, side by side.
#pragma once

#include "search/attempt.h"
#include "search/trial_runner.h"

namespace redtune {

struct Race {
  size_t finalists = 1;
  std::optional<Config> incumbent = {};  ///< It takes part, and keeps the lead on a tie.
  /// Of a wide domain. Other families then take part too, and times there replace the model's.
  std::vector<Point> ends = {};
};

/// Gives the finalists among `ranked` their new scores, and returns the winner. Null if they could
/// not all be timed. One that now fails a check loses its time.
const Attempt* run_race(const Race& race, const std::vector<Attempt*>& ranked, TrialRunner& runner);

}  // namespace redtune
