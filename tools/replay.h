// Judges a search strategy on recorded trials, for `replay`.
#pragma once

#include "search/strategy/strategy.h"
#include "tools/records.h"

namespace redtune {

/// Runs strategies against one record with no GPU. They may propose only what was recorded.
class Replay {
 public:
  Replay(const Record& record, const Model& model);

  /// After each of `measurements`, the best time so far over the record's best.
  std::vector<double> regrets(const StrategySettings& settings, size_t measurements) const;

 private:
  std::vector<Proposal> proposals_;
  std::map<Config, double> times_;
};

}  // namespace redtune
