// Where a strategy gets legal configs, and their predicted times.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "cost_model/model.h"
#include "search/order_constraint.h"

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
  /// Those that differ from `config` by one or two small steps, or by one in each kernel.
  virtual std::vector<Proposal> neighbours(const Config& config, Random& random) = 0;
  /// Each config in turn, and then nothing.
  virtual std::optional<Proposal> next() = 0;
};

/// The schedules of a space that sum in `order`. The space must outlive it.
class SpaceConfigs final : public ConfigSource {
 public:
  SpaceConfigs(Space& space, OrderConstraint order, Model model)
      : space_(space), order_(std::move(order)), model_(std::move(model)) {}

  std::optional<Proposal> draw(Random& random) override;
  std::optional<Proposal> nearest(const Config& config) override;
  std::vector<Proposal> neighbours(const Config& config, Random& random) override;
  std::optional<Proposal> next() override;

  /// From `time` on, all but `next` find nothing. A strategy asks for hundreds of schedules at
  /// once, which for a long program could take longer than the whole budget.
  void stop_at(std::chrono::steady_clock::time_point time) { stop_ = time; }

 private:
  bool has_stopped() const { return std::chrono::steady_clock::now() >= stop_; }
  Proposal propose(Candidate candidate);
  std::optional<Proposal> follow(const Policy& policy);

  Space& space_;
  OrderConstraint order_;
  Model model_;
  std::chrono::steady_clock::time_point stop_ = std::chrono::steady_clock::time_point::max();
  std::map<size_t, Prediction> predictions_;  ///< By fingerprint.
  /// The choices that `next` takes, decision by decision; nothing once it has been through all.
  std::optional<std::vector<size_t>> path_{std::in_place};
};

/// The model's geometric mean over the domain: at its typical point, and towards its corners. A
/// schedule is timed at one shape but serves them all, and may suit only part of them.
Prediction predict_over_domain(const Model& model, Schedule schedule);

}  // namespace redtune
