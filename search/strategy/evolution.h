// The default strategy: evolutionary search, guided by the cost model.
#pragma once

#include <set>

#include "search/strategy/strategy.h"

namespace redtune {

/// Keeps a pool of untried configs. The pool first evolves under the model alone, and then breeds
/// from the fastest that were measured. The surrogate picks from it, but for some random picks.
class Evolution final : public Strategy {
 public:
  Evolution(ConfigSource& source, const StrategySettings& settings)
      : source_(source), settings_(settings), random_(settings.seed) {}

  std::vector<Proposal> propose(std::span<const Observation> tried, size_t count) override;

 private:
  void add(std::optional<Proposal> proposal);
  void draw(int count);
  void mutate(const Config& parent);
  void evolve_unmeasured();
  void breed(std::span<const Observation> tried);
  /// The pool, the best prediction first.
  std::vector<Observation> ranked_pool() const;
  /// The best of one of the families that have been tried least.
  const Config& random_pick(const std::vector<Observation>& pool);
  Proposal take(const Config& config);

  ConfigSource& source_;
  StrategySettings settings_;
  Random random_;
  /// Fingerprints of those that have lately been in the pool, and of all taken.
  std::set<size_t> seen_;
  std::set<size_t> taken_;
  std::set<size_t> mutated_;
  std::map<Config, Prediction> pool_;
  std::map<std::string, int> picks_by_family_;
  size_t picks_ = 0;
  size_t random_picks_ = 0;
};

}  // namespace redtune
