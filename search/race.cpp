#include "search/race.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "search/strategy/config_source.h"
#include "search/summary.h"

namespace redtune {
namespace {

using Finalists = std::vector<Attempt*>;

Finalists finalists_of(const Race& race, const std::vector<Attempt*>& ranked) {
  constexpr size_t kOtherFamilies = 2;
  constexpr double kWithinReach = 1.2;
  const size_t most = race.finalists + (race.ends.empty() ? 0 : kOtherFamilies);
  Finalists finalists;
  std::set<std::string> families;
  for (size_t i = 0; i < ranked.size(); ++i) {
    const Config& config = ranked[i]->build->config;
    const bool challenges = families.insert(family_of(config)).second && finalists.size() < most &&
                            ranked[i]->score() <= kWithinReach * ranked.front()->score();
    if (i < race.finalists || challenges || config == race.incumbent)
      finalists.push_back(ranked[i]);
  }
  return finalists;
}

std::vector<const Build*> builds_of(const Finalists& finalists) {
  std::vector<const Build*> builds;
  for (const Attempt* attempt : finalists) builds.push_back(attempt->build.get());
  return builds;
}

void drop_those_that_fail(const Finalists& finalists, const Point& point, TrialRunner& runner) {
  for (Attempt* attempt : finalists) {
    if (!runner.passes(*attempt->build, point)) attempt->time_us.reset();
  }
}

void weigh_by_times_at(const std::vector<Point>& ends, const Finalists& finalists,
                       TrialRunner& runner) {
  std::vector<GeometricMean> growth(finalists.size());
  for (const Point& point : ends) {
    const std::vector<double> times = runner.time_at(builds_of(finalists), point);
    if (times.empty()) {
      drop_those_that_fail(finalists, point, runner);
      return;
    }
    for (size_t i = 0; i < finalists.size(); ++i)
      growth[i].add(times[i] / finalists[i]->time_us.value_or(times[i]));
  }
  const auto factor = [&](size_t i) {
    return std::pow(growth[i].value().value_or(1), kCornersShare);
  };
  // The leader keeps its score, so that all stay comparable with those that were not timed there.
  const size_t leader =
      std::ranges::min_element(finalists, {}, &Attempt::score) - finalists.begin();
  const double scale = finalists[leader]->to_domain / factor(leader);
  for (size_t i = 0; i < finalists.size(); ++i) finalists[i]->to_domain = scale * factor(i);
}

}  // namespace

const Attempt* run_race(const Race& race, const std::vector<Attempt*>& ranked,
                        TrialRunner& runner) {
  const Finalists finalists = finalists_of(race, ranked);
  if (finalists.empty()) return nullptr;
  const std::vector<double> times = runner.race(builds_of(finalists));
  if (times.empty()) {
    drop_those_that_fail(finalists, finalists.front()->build->domain.typical, runner);
    return nullptr;
  }
  for (size_t i = 0; i < finalists.size(); ++i) finalists[i]->time_us = times[i];
  if (!race.ends.empty()) weigh_by_times_at(race.ends, finalists, runner);
  return *std::ranges::min_element(finalists, {}, [&](const Attempt* attempt) {
    return attempt->score() / (attempt->build->config == race.incumbent ? kTie : 1);
  });
}

}  // namespace redtune
