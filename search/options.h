#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "ir/signature.h"
#include "search/strategy/strategy.h"
#include "support/error.h"

namespace redtune {

using Clock = std::chrono::steady_clock;

/// How often an application launched each shape.
using ShapeWeights = std::map<Point, double>;

/// What a user may ask of the tuning of each workload.
struct TuneOptions {
  std::optional<double> budget_s = {};
  std::optional<i64> trials = {};
  u64 seed = 0;
  StrategyKind strategy = StrategyKind::Evolutionary;
  Model model = {};
  i64 most_timed_bytes = i64{1} << 30;
  std::map<std::string, ShapeWeights> shapes = {};  ///< By workload.
};

/// What a stretch of search may spend. It ends at whichever limit comes first.
struct Allowance {
  i64 trials = kMaxI64;  ///< Those of earlier stretches and earlier runs count too.
  Clock::time_point deadline = Clock::time_point::max();
  i64 patience = kMaxI64;  ///< Trials in a row that gain nothing; fewer at the floor.
};

/// What a running job and its onlooker tell each other.
struct Progress {
  std::atomic<i64> trials = 0;
  std::atomic<i64> failures = 0;
  std::atomic<i64> disturbed = 0;  ///< Timings that stayed so when they were repeated.
  std::atomic<bool> interrupt = false;
};

class Interrupted : public WorkError {
 public:
  Interrupted()
      : WorkError("interrupted; the trials so far are stored, and the same command resumes") {}
};

}  // namespace redtune
