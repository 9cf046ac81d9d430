#pragma once

#include "ir/stored/table.h"
#include "search/options.h"

namespace redtune {

/// What a fixed shape may take unless the user says otherwise.
inline constexpr i64 kFixedShapeTrials = 96;

/// The limits of one workload's search, and how finely they let its dims be cut. Its clock starts
/// when it is made. A number of trials that the user gave is spent in full; otherwise a search also
/// stops once it has stalled.
class Budget {
 public:
  Budget(const Signature& signature, Basis basis, const TuneOptions& options);

  /// The most shapes to search.
  i64 tasks() const { return tasks_; }
  /// The limits at which `share` of it is spent.
  Allowance until(double share) const;
  double elapsed_s() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  Clock::time_point start_ = Clock::now();
  std::optional<i64> trials_;
  std::optional<double> seconds_;
  i64 patience_ = kMaxI64;
  i64 tasks_;
};

}  // namespace redtune
