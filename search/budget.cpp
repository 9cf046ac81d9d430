#include "search/budget.h"

#include <algorithm>
#include <cmath>

namespace redtune {
namespace {

constexpr double kOneDimSeconds = 8;
constexpr double kSeveralDimsSeconds = 36;
constexpr i64 kPredictedTrials = 8;
constexpr i64 kPredictedTrialsWithDims = 96;
constexpr double kSitesASecond = 5.5;
constexpr i64 kPatience = 40;
constexpr double kPatienceASecond = 8;

}  // namespace

Budget::Budget(const Signature& signature, Basis basis, const TuneOptions& options)
    : trials_(options.trials), seconds_(options.budget_s) {
  const size_t dims = signature.dims.size();
  if (basis == Basis::Predicted) {
    seconds_.reset();  // Predictions must not depend on the machine's speed.
    trials_ = trials_.value_or(dims == 0 ? kPredictedTrials : kPredictedTrialsWithDims);
  } else if (!trials_) {
    patience_ = std::max<i64>(kPatience, std::llround(seconds_.value_or(0) * kPatienceASecond));
    if (!seconds_ && dims == 0) trials_ = kFixedShapeTrials;
    if (!seconds_ && dims > 0) seconds_ = dims == 1 ? kOneDimSeconds : kSeveralDimsSeconds;
  }
  const i64 trials_a_site = basis == Basis::Predicted ? 6 : 24;
  tasks_ = std::min(trials_.value_or(kMaxI64) / trials_a_site,
                    seconds_ ? static_cast<i64>(*seconds_ * kSitesASecond) : kMaxI64);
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

}  // namespace redtune
