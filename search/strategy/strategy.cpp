#include "search/strategy/strategy.h"

#include <set>

#include "search/strategy/evolution.h"

namespace redtune {
namespace {

/// The baselines, which learn nothing: they take configs as their source hands them out.
class Blind final : public Strategy {
 public:
  Blind(ConfigSource& source, const StrategySettings& settings)
      : source_(source),
        at_random_(settings.kind == StrategyKind::Uniform),
        random_(settings.seed) {}

  std::vector<Proposal> propose(std::span<const Observation> tried, size_t count) override {
    constexpr int kMostMisses = 2000;
    for (const Observation& sample : tried) seen_.insert(fingerprint(*sample.config));
    std::vector<Proposal> picks;
    for (int misses = 0; picks.size() < count && misses < kMostMisses;) {
      std::optional<Proposal> proposal = at_random_ ? source_.draw(random_) : source_.next();
      if (proposal && seen_.insert(fingerprint(proposal->config)).second)
        picks.push_back(*std::move(proposal));
      else if (at_random_ || !proposal)
        ++misses;
    }
    return picks;
  }

 private:
  ConfigSource& source_;
  bool at_random_;
  Random random_;
  std::set<size_t> seen_;
};

}  // namespace

std::unique_ptr<Strategy> make_strategy(ConfigSource& source, const StrategySettings& settings) {
  if (settings.kind == StrategyKind::Evolutionary)
    return std::make_unique<Evolution>(source, settings);
  return std::make_unique<Blind>(source, settings);
}

Config first_pick(Space& space, const Model& model) {
  SpaceConfigs source(space, {}, model);
  const std::vector<Proposal> picks = Evolution(source, {}).propose({}, 1);
  return picks.empty() ? space.usual().config : picks.front().config;
}

}  // namespace redtune
