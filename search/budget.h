// Turns `--budget` and `--trials` into the limits of a search.
#pragma once

#include "ir/stored/table.h"
#include "search/options.h"

namespace redtune {

/// What a fixed shape may take unless the user says otherwise.
inline constexpr i64 kFixedShapeTrials = 96;
/// What the fixed shapes of a job may take on average, before no more are given a second turn.
inline constexpr i64 kTrialsOfATurn = 40;

/// The limits of one workload's search, and how finely they let its dims be cut. Its clock starts
/// when it is made. A number of trials that the user gave is spent in full; otherwise a search also
/// stops once it has stalled.
class Budget {
 public:
  Budget(const Signature& signature, Basis basis, const TuneOptions& options);

  /// The number of shapes that it pays for, which decides how finely dims are cut.
  i64 tasks() const { return tasks_; }
  /// The most shapes to search where hot values make more than that.
  i64 most_tasks() const;
  /// Whether to search every shape even so. Measuring does, if the user has set no limit.
  bool may_stretch() const { return may_stretch_; }
  /// The flags that would pay for so many shapes, such as `--budget 55`.
  std::string flags_for(i64 tasks) const;
  /// The limits at which `share` of it is spent.
  Allowance until(double share) const;
  /// The same for a member that follows its siblings, which has spent at most `from` so far. It
  /// gets no more time than the difference, however early it is.
  Allowance following_siblings(double from, double share) const;
  double elapsed_s() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  Clock::time_point start_ = Clock::now();
  std::optional<i64> trials_;
  std::optional<double> seconds_;
  i64 trials_a_task_;
  bool may_stretch_;
  i64 patience_ = kMaxI64;
  i64 tasks_;
};

}  // namespace redtune
