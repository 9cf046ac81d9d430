#include "search/strategy/config_source.h"

#include <algorithm>
#include <cmath>

#include "search/buckets/points.h"

namespace redtune {
namespace {

constexpr int kDoubleMoves = 24;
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

std::optional<Proposal> SpaceConfigs::follow(const Policy& policy) {
  std::optional<Candidate> candidate = order_.build(space_, policy);
  if (!candidate) return std::nullopt;
  if (predictions_.size() == kMostPredictions) predictions_.clear();
  const auto [known, fresh] = predictions_.try_emplace(fingerprint(candidate->config));
  if (fresh) known->second = predict_over_domain(model_, std::move(candidate->schedule));
  return Proposal{std::move(candidate->config), known->second};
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
  const std::optional<Candidate> parent = order_.build(space_, exactly(config));
  if (!parent) return {};
  std::vector<std::pair<std::string, Choice>> moves;
  for (const Decision& decision : parent->decisions) {
    if (order_.decisions().contains(decision.name)) continue;
    for (const Choice& choice : alternatives(decision)) moves.emplace_back(decision.name, choice);
  }

  std::vector<Proposal> found;
  const auto add = [&](const Config& child) {
    if (std::optional<Proposal> proposal = nearest(child)) found.push_back(*std::move(proposal));
  };
  for (const auto& [name, choice] : moves) {
    Config child = config;
    child[name] = choice;
    add(child);
    // More threads a row mean fewer rows a block, so also try the block that keeps its rows.
    constexpr std::string_view kLanes = "tree_reduce_num";
    if (!name.ends_with(kLanes)) continue;
    const std::string warps = name.substr(0, name.size() - kLanes.size()) + "warp_num";
    if (!config.contains(warps)) continue;
    child[warps] = number(config, warps) * number(child, name) / number(config, name);
    add(child);
  }
  for (int i = 0; i < kDoubleMoves && !moves.empty(); ++i) {
    Config child = config;
    for (int j = 0; j < 2; ++j) {
      const auto& [name, choice] = moves[pick(random, moves.size())];
      child[name] = choice;
    }
    add(child);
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
