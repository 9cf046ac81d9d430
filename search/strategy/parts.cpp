#include "search/strategy/parts.h"

#include <algorithm>

namespace redtune {
namespace {

std::string_view part_of_kernel(std::string_view name) {
  return name.substr(0, name.find_first_not_of("0123456789", 1));
}

Config structure_of(Config config) {
  std::erase_if(config, [](const auto& decision) { return !is_structural(decision.first); });
  return config;
}

bool belongs_to(std::string_view decision, std::string_view part) {
  return !is_structural(decision) && part_of(decision) == part;
}

Config decisions_of(std::string_view part, Config config) {
  std::erase_if(config, [&](const auto& decision) { return !belongs_to(decision.first, part); });
  return config;
}

}  // namespace

std::string_view part_of(std::string_view decision) {
  return kernel_prefix(decision).empty() ? "k0" : part_of_kernel(decision);
}

bool is_structural(std::string_view decision) {
  return std::ranges::count(kStructuralDecisions, decision) > 0;
}

PartTimes predict_parts(const Model& model, const Schedule& schedule) {
  std::vector<KernelFeatures> features = features_of(schedule);
  std::map<std::string_view, std::vector<KernelFeatures>> by_part;
  for (size_t k = 0; k < features.size(); ++k)
    by_part[part_of_kernel(schedule.kernels[k].name)].push_back(std::move(features[k]));
  PartTimes times;
  for (const auto& [part, kernels] : by_part) times.emplace(part, model.predict(kernels).time_us);
  return times;
}

std::vector<Part> separate_parts(const Schedule& schedule) {
  std::vector<Part> parts;
  for (const std::span<const Kernel> launch : schedule.launches()) {
    const std::string_view part = part_of_kernel(launch.front().name);
    if (part_of_kernel(launch.back().name) != part) return {};
    if (parts.empty() || parts.back().name != part) parts.push_back({std::string(part)});
    ++parts.back().launches;
  }
  return parts.size() > 1 ? parts : std::vector<Part>();
}

void FastestParts::offer(const Config& config, std::span<const Part> parts,
                         std::span<const double> times_us) {
  for (size_t i = 0; i < times_us.size(); ++i) {
    std::vector<Timed>& timed = timed_[structure_of(config)][parts[i].name];
    Config own = decisions_of(parts[i].name, config);
    if (const auto known = std::ranges::find(timed, own, &Timed::decisions); known != timed.end())
      known->time_us = (known->time_us + times_us[i]) / 2;
    else
      timed.push_back({std::move(own), times_us[i]});
    if (timed.size() > most_) timed.erase(std::ranges::max_element(timed, {}, &Timed::time_us));
  }
}

Config FastestParts::improve(Config config, double least_us) const {
  const auto alike = timed_.find(structure_of(config));
  if (alike == timed_.end()) return config;
  for (const auto& entry : alike->second) {
    const std::string& part = entry.first;
    const std::vector<Timed>& timed = entry.second;
    const auto own = std::ranges::find(timed, decisions_of(part, config), &Timed::decisions);
    const Timed& fastest = *std::ranges::min_element(timed, {}, &Timed::time_us);
    if (own == timed.end() || own->time_us - fastest.time_us <= least_us) continue;
    std::erase_if(config, [&](const auto& decision) { return belongs_to(decision.first, part); });
    config.insert(fastest.decisions.begin(), fastest.decisions.end());
  }
  return config;
}

}  // namespace redtune
