#include "search/misaligned.h"

#include <algorithm>

#include "search/strategy/config_source.h"

namespace redtune {
namespace {

/// Each descent builds some dozens of schedules, for every bucket.
constexpr int kDescents = 2;

/// A thread keeps its number of elements, with that many more loads in flight for each vector.
Config without_vectors(Config config) {
  constexpr std::string_view kWidth = "vector_num";
  for (const auto& [name, choice] : Config(config)) {
    if (name != kWidth && !name.ends_with(fmt::format(".{}", kWidth))) continue;
    const auto loads =
        config.find(name.substr(0, name.size() - kWidth.size()) + "reduce_inner_num");
    if (loads != config.end()) std::get<i64>(loads->second) *= std::get<i64>(choice);
  }
  return config;
}

}  // namespace

std::vector<Build> misaligned_builds(const Workload& workload, const Target& target,
                                     const Build& winner, const OrderConstraint& order,
                                     const Model& model, const Builder& builder, size_t count) {
  if (winner.code.plan.alignments.empty() || workload.ordered_sum) return {};
  Domain domain = winner.domain;
  domain.misaligned = true;
  Space space(workload, target, domain);
  const std::optional<Candidate> start = order.adapt(space, without_vectors(winner.config));
  if (!start) return {};

  SpaceConfigs source(space, order, model);
  std::multimap<double, Config> by_time = {
      {predict_over_domain(model, start->schedule).time_us, start->config}};
  const auto add = [&](const Proposal& proposal) {
    by_time.emplace(proposal.prediction.time_us, proposal.config);
  };
  if (const std::optional<Proposal> usual = source.nearest({})) add(*usual);
  Random random(0);
  for (int i = 0; i < kDescents && !source.is_large(); ++i) {
    const Config* const best = &by_time.begin()->second;
    std::ranges::for_each(source.neighbours(*best, random), add);
    if (best == &by_time.begin()->second) break;
  }

  std::vector<Build> builds;
  for (auto each = by_time.begin(); each != by_time.end() && builds.size() < count; ++each) {
    if (std::ranges::count(builds, each->second, &Build::config) == 0)
      builds.push_back(builder.generate(space.build(exactly(each->second))));
  }
  return builds;
}

}  // namespace redtune
