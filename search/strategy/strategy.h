// The interface of the search strategies, which pick the candidates to measure.
#pragma once

#include <memory>
#include <span>

#include "cost_model/surrogate.h"
#include "search/strategy/config_source.h"

namespace redtune {

/// Decides what to measure next.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// Up to `count` configs, none of them in `tried` or proposed before. None once the source is
  /// spent.
  virtual std::vector<Proposal> propose(std::span<const Observation> tried, size_t count) = 0;
};

enum class StrategyKind : std::uint8_t { Evolutionary, Uniform, Exhaustive };

struct StrategySettings {
  StrategyKind kind = StrategyKind::Evolutionary;
  u64 seed = 0;
  int draws = 300;       ///< The random configs that evolution starts from.
  bool explores = true;  ///< False where times are only predicted: trials then teach nothing.
};

/// The source must outlive it. Evolution's first proposal is the model's own best pick.
std::unique_ptr<Strategy> make_strategy(ConfigSource& source, const StrategySettings& settings);

/// The schedule that the model expects to be fastest.
Config first_pick(Space& space, const Model& model);

}  // namespace redtune
