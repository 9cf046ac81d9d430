// Where a strategy gets legal configs, and their predicted times.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "cost_model/model.h"
#include "search/order_constraint.h"
#include "search/strategy/moves.h"
#include "search/strategy/parts.h"

namespace redtune {

struct Proposal {
  Config config;
  Prediction prediction;
};

/// The configs that a strategy may propose: a search space, or a record of earlier trials.
class ConfigSource {
 public:
  virtual ~ConfigSource() = default;

  /// Nothing if this draw was not legal.
  virtual std::optional<Proposal> draw(Random& random) = 0;
  virtual std::optional<Proposal> nearest(const Config& config) = 0;
  /// Those that differ from `config` by one or two small moves, or by one in each kernel.
  virtual std::vector<Proposal> neighbours(const Config& config, Random& random) = 0;
  /// Each config in turn, and then nothing.
  virtual std::optional<Proposal> next() = 0;
  /// Whether the program has too many kernels or values to search broadly. A neighbour then differs
  /// in structure, or by a move in each kernel.
  virtual bool is_large() const { return false; }
  /// For a large program: a draw whose kernels are tiled as usual.
  virtual std::optional<Proposal> draw_structure(Random& random) { return draw(random); }
};

/// The schedules of a space that sum in `order`. The space must outlive it.
class SpaceConfigs final : public ConfigSource {
 public:
  SpaceConfigs(Space& space, OrderConstraint order, Model model);

  std::optional<Proposal> draw(Random& random) override;
  std::optional<Proposal> nearest(const Config& config) override;
  std::vector<Proposal> neighbours(const Config& config, Random& random) override;
  std::optional<Proposal> next() override;
  bool is_large() const override { return is_large_; }
  std::optional<Proposal> draw_structure(Random& random) override;

  /// From `time` on, all but `next` find nothing. A strategy asks for hundreds of schedules at
  /// once, which for a long program could take longer than the whole budget. For a large program
  /// all but `draw` also stop after a fixed amount of work, which is counted from here.
  void stop_at(std::chrono::steady_clock::time_point time);

 private:
  bool has_stopped() const;
  bool may_restructure(std::string_view decision) const;
  std::optional<Candidate> build(const Policy& policy);
  Proposal propose(Candidate candidate);
  std::optional<Proposal> follow(const Policy& policy);

  using Children = std::vector<std::optional<Proposal>>;
  Children children_of_small(const Candidate& parent, const std::vector<Move>& moves,
                             Random& random);
  Children children_of_large(const Candidate& parent, const std::vector<Move>& moves,
                             Random& random);
  /// Tries a move of every part in each schedule, so their number does not grow with the parts.
  RankedMoves rank_side_by_side(const Candidate& parent, const std::vector<Move>& moves,
                                Random& random);
  /// Takes `moves`, each of another part, all at once; if that is refused, by halves.
  void probe(const Config& config, const PartTimes& before, std::span<const Move* const> moves,
             RankedMoves& ranked);
  /// Keeps each move that gains. Kernels that share a launch can undo each other's.
  Proposal take_one_by_one(Proposal best, const std::vector<Move>& moves);

  Space& space_;
  OrderConstraint order_;
  Model model_;
  i64 values_ = 0;  ///< Of the usual schedule.
  bool is_large_ = false;
  i64 builds_ = 0;
  std::chrono::steady_clock::time_point stop_ = std::chrono::steady_clock::time_point::max();
  std::map<size_t, Prediction> predictions_;  ///< By fingerprint.
  /// The choices that `next` takes, decision by decision; nothing once it has been through all.
  std::optional<std::vector<size_t>> path_{std::in_place};
};

/// The weight of a domain's corners, beside its typical point.
inline constexpr double kCornersShare = 0.6;

/// The model's geometric mean over the domain: at its typical point, and towards its corners. A
/// schedule is timed at one shape but serves them all, and may suit only part of them.
Prediction predict_over_domain(const Model& model, Schedule schedule);

}  // namespace redtune
