#include "search/strategy/config_source.h"

#include <algorithm>
#include <cmath>

#include "search/buckets/points.h"

namespace redtune {
namespace {

constexpr int kDoubleSteps = 24;
constexpr size_t kMostPredictions = 1 << 14;

/// The choices next to the one taken; for a named option, all the others.
std::vector<Choice> alternatives(const Decision& decision) {
  const auto at =
      std::ranges::lower_bound(decision.choices, decision.taken) - decision.choices.begin();
  std::vector<Choice> near;
  for (std::ptrdiff_t i = 0; i < std::ssize(decision.choices); ++i) {
    const bool close = std::holds_alternative<std::string>(decision.taken) || std::abs(i - at) <= 2;
    if (close && decision.choices[i] != decision.taken) near.push_back(decision.choices[i]);
  }
  return near;
}

i64 number(const Config& config, const std::string& name) { return std::get<i64>(config.at(name)); }

/// Each step holds only the decisions that it changes.
void add_steps(const Decision& decision, const Config& config, std::vector<Config>& steps) {
  constexpr std::string_view kLanes = "tree_reduce_num";
  const std::string& name = decision.name;
  const std::string warps = std::string(kernel_prefix(name)) + "warp_num";
  for (const Choice& choice : alternatives(decision)) {
    steps.push_back({{name, choice}});
    if (!name.ends_with(kLanes) || !config.contains(warps)) continue;
    // More threads a row mean fewer rows a block, so also try the block that keeps its rows.
    const i64 kept = number(config, warps) * std::get<i64>(choice) / number(config, name);
    steps.push_back({{name, choice}, {warps, kept}});
  }
}

/// For each kernel, the step that gains most. Kernels hardly interact, so their gains add up.
class BestSteps {
 public:
  explicit BestSteps(double time_us) : time_us_(time_us) {}

  void offer(const Config& step, double time_us) {
    const std::string& name = step.begin()->first;
    if (time_us >= time_us_ || std::ranges::count(kStructuralDecisions, name) > 0) return;
    auto& best = best_.try_emplace(std::string(kernel_prefix(name)), time_us, step).first->second;
    if (time_us < best.first) best = {time_us, step};
  }

  size_t kernels() const { return best_.size(); }

  Config together() const {
    Config all;
    for (const auto& [kernel, best] : best_) all.merge(Config(best.second));
    return all;
  }

 private:
  double time_us_;  ///< Before any step.
  std::map<std::string, std::pair<double, Config>> best_;
};

}  // namespace

Prediction predict_over_domain(const Model& model, Schedule schedule) {
  constexpr double kCornersShare = 0.6;
  Prediction prediction = model.predict(schedule);
  const std::vector<Point> corners = inner_corners(*schedule.signature, schedule.domain);
  double sum = 0;
  for (const Point& corner : corners) {
    schedule.domain.typical = corner;
    sum += std::log(model.predict(schedule).time_us / prediction.time_us);
  }
  if (!corners.empty())
    prediction.time_us *= std::exp(kCornersShare * sum / static_cast<double>(corners.size()));
  return prediction;
}

Proposal SpaceConfigs::propose(Candidate candidate) {
  if (predictions_.size() == kMostPredictions) predictions_.clear();
  const auto [known, fresh] = predictions_.try_emplace(fingerprint(candidate.config));
  if (fresh) known->second = predict_over_domain(model_, std::move(candidate.schedule));
  return {std::move(candidate.config), known->second};
}

std::optional<Proposal> SpaceConfigs::follow(const Policy& policy) {
  std::optional<Candidate> candidate = order_.build(space_, policy);
  if (!candidate) return std::nullopt;
  return propose(*std::move(candidate));
}

std::optional<Proposal> SpaceConfigs::draw(Random& random) {
  if (has_stopped()) return std::nullopt;
  return follow([&](const Decision& decision) {
    return is_minor(decision.name) ? decision.taken
                                   : decision.choices[pick(random, decision.choices.size())];
  });
}

std::optional<Proposal> SpaceConfigs::nearest(const Config& config) {
  if (has_stopped()) return std::nullopt;
  return follow(nearest_to(config));
}

std::vector<Proposal> SpaceConfigs::neighbours(const Config& config, Random& random) {
  std::optional<Candidate> parent = order_.build(space_, exactly(config));
  if (!parent) return {};
  std::vector<Config> steps;
  for (const Decision& decision : parent->decisions) {
    if (!order_.decisions().contains(decision.name)) add_steps(decision, config, steps);
  }

  std::vector<Proposal> found;
  const auto take = [&](Config changes) {
    changes.insert(config.begin(), config.end());
    std::optional<Proposal> proposal = nearest(changes);
    return proposal ? &found.emplace_back(*std::move(proposal)) : nullptr;
  };
  BestSteps best(propose(*std::move(parent)).prediction.time_us);
  for (const Config& step : steps) {
    if (const Proposal* child = take(step)) best.offer(step, child->prediction.time_us);
  }
  if (best.kernels() > 1) take(best.together());
  for (int i = 0; i < kDoubleSteps && !steps.empty(); ++i) {
    Config both = steps[pick(random, steps.size())];
    both.merge(Config(steps[pick(random, steps.size())]));
    take(both);
  }
  return found;
}

std::optional<Proposal> SpaceConfigs::next() {
  std::optional<Proposal> proposal;
  while (path_ && !proposal) {
    std::vector<size_t>& path = *path_;
    std::vector<size_t> counts;
    proposal = follow([&](const Decision& decision) {
      counts.push_back(decision.choices.size());
      path.resize(std::max(path.size(), counts.size()));
      return decision.choices[path[counts.size() - 1]];
    });
    path.resize(counts.size());
    while (!path.empty() && ++path.back() == counts[path.size() - 1]) path.pop_back();
    if (path.empty()) path_.reset();
  }
  return proposal;
}

}  // namespace redtune
