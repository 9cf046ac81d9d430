#include "search/budget.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace redtune {
namespace {

// What a workload gets unless the user says otherwise.
constexpr double kOneDimSeconds = 4;
constexpr double kSeveralDimsSeconds = 20;
constexpr i64 kPredictedTrials = 8;
constexpr i64 kPredictedTrialsWithDims = 96;

/// How many shapes a second of budget pays for, on a host with 16 cores.
constexpr double kTasksASecond = 5.5;
/// However small the budget, this many shapes may be searched, so that a few hot values always are.
constexpr i64 kTasksOfAnyBudget = 12;
/// A longer budget buys more patience.
constexpr i64 kPatience = 40;
constexpr double kPatienceASecond = 8;

}  // namespace

Budget::Budget(const Signature& signature, Basis basis, const TuneOptions& options)
    : trials_(options.trials),
      seconds_(options.budget_s),
      trials_a_task_(basis == Basis::Predicted ? 6 : 24),
      may_stretch_(basis == Basis::Measured && !options.trials && !options.budget_s) {
  const size_t dims = signature.dims.size();
  if (basis == Basis::Predicted) {
    seconds_.reset();  // Predictions must not depend on the machine's speed.
    trials_ = trials_.value_or(dims == 0 ? kPredictedTrials : kPredictedTrialsWithDims);
  } else if (!trials_) {
    patience_ = std::max<i64>(kPatience, std::llround(seconds_.value_or(0) * kPatienceASecond));
    if (!seconds_ && dims == 0) trials_ = kFixedShapeTrials;
    if (!seconds_ && dims > 0) seconds_ = dims == 1 ? kOneDimSeconds : kSeveralDimsSeconds;
  }
  tasks_ = std::min(trials_.value_or(kMaxI64) / trials_a_task_,
                    seconds_ ? static_cast<i64>(*seconds_ * kTasksASecond) : kMaxI64);
}

i64 Budget::most_tasks() const { return std::max(tasks_, kTasksOfAnyBudget); }

std::string Budget::flags_for(i64 tasks) const {
  std::vector<std::string> flags;
  if (const double needed = std::ceil(static_cast<double>(tasks) / kTasksASecond);
      seconds_ && *seconds_ < needed)
    flags.push_back(fmt::format("--budget {}", needed));
  if (trials_ && *trials_ < tasks * trials_a_task_)
    flags.push_back(fmt::format("--trials {}", tasks * trials_a_task_));
  return fmt::format("{}", fmt::join(flags, " "));
}

Allowance Budget::until(double share) const {
  Allowance allowance{.patience = patience_};
  if (trials_) allowance.trials = std::llround(static_cast<double>(*trials_) * share);
  if (seconds_) {
    allowance.deadline = start_ + std::chrono::duration_cast<Clock::duration>(
                                      std::chrono::duration<double>(*seconds_ * share));
  }
  return allowance;
}

Allowance Budget::following_siblings(double from, double share) const {
  Allowance allowance = until(share);
  allowance.follows_siblings = true;
  if (seconds_)
    allowance.deadline -= std::max(until(from).deadline - Clock::now(), Clock::duration::zero());
  return allowance;
}

}  // namespace redtune
