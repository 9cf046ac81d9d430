#include "search/domain_search.h"

#include <algorithm>
#include <limits>

#include "cost_model/estimate.h"
#include "ir/json.h"
#include "rules/cinn.h"

namespace redtune {
namespace {

constexpr double kHopeless = 1.3;  // Times the best so far.
constexpr double kDaring = 0.7;
constexpr double kTie = 1.005;

double time_of(const Attempt* attempt) {
  return attempt->time_us.value_or(std::numeric_limits<double>::max());
}

}  // namespace

DomainSearch::DomainSearch(const Workload& workload, Lab& lab, Domain domain, Settings settings)
    : lab_(lab), settings_(settings), space_(workload, lab.target(), std::move(domain)) {}

std::pair<Attempt*, bool> DomainSearch::enter(const Candidate& candidate) {
  Build build = lab_.builder().generate(candidate);
  const auto [entry, fresh] =
      by_code_.emplace(build.source + Json(build.code.plan).dump(), nullptr);
  if (fresh)
    entry->second = &attempts_.emplace_back(
        Attempt{std::move(build), summation_order(candidate), estimate_us(candidate.schedule)});
  return {entry->second, fresh};
}

/// Returns the best few of those trials whose code has changed since, so that they are timed anew.
std::vector<Config> DomainSearch::resume() {
  constexpr size_t kRetimed = 6;
  std::multimap<double, Config> stale;
  for (const Trial& trial :
       lab_.basis() == Basis::Measured ? lab_.history(domain()) : std::span<const Trial>()) {
    const std::optional<Candidate> candidate = space_.try_build(exactly(trial.config));
    if (candidate && lab_.builder().generate(*candidate).source == trial.source) {
      enter(*candidate).first->time_us = trial.time_us;
      if (!trial.time_us) last_failure_ = trial.message;
    } else if (trial.time_us) {
      stale.emplace(*trial.time_us, trial.config);
    }
  }
  std::vector<Config> best;
  for (auto each = stale.begin(); each != stale.end() && best.size() < kRetimed; ++each)
    best.push_back(each->second);
  return best;
}

void DomainSearch::begin(const std::vector<Config>& seeds) {
  std::vector<Config> configs = resume();
  configs.insert(configs.end(), seeds.begin(), seeds.end());
  std::vector<Candidate> candidates = {cinn_default(space_), space_.usual()};
  for (const Config& config : configs) {
    if (std::optional<Candidate> candidate = space_.try_build(nearest_to(config)))
      candidates.push_back(*std::move(candidate));
  }
  baseline_us_ = try_all(candidates).front();
}

std::vector<std::optional<double>> DomainSearch::try_all(const std::vector<Candidate>& candidates) {
  std::vector<Attempt*> all;
  std::vector<Attempt*> waiting;
  for (const Candidate& candidate : candidates) {
    const auto [attempt, fresh] = enter(candidate);
    all.push_back(attempt);
    if (fresh) lab_.builder().compile(waiting.emplace_back(attempt)->build);
  }
  std::vector<Trial> trials;
  for (Attempt* attempt : waiting) {
    const std::vector<const Attempt*> ranked = ranking();
    const double hopeless =
        ranked.empty() ? std::numeric_limits<double>::max() : kHopeless * time_of(ranked.front());
    const Trial& trial =
        trials.emplace_back(lab_.screen(attempt->build, attempt->estimate_us, hopeless));
    attempt->time_us = trial.time_us;
    if (!trial.time_us) last_failure_ = trial.message;
  }
  lab_.record(std::move(trials));
  std::vector<std::optional<double>> times;
  for (const Attempt* attempt : all) times.push_back(attempt->time_us);
  return times;
}

void DomainSearch::try_like(const std::vector<Config>& configs) {
  std::vector<Candidate> candidates;
  for (const Config& config : configs) {
    if (std::optional<Candidate> candidate = order_.build(space_, nearest_to(config)))
      candidates.push_back(*std::move(candidate));
  }
  try_all(candidates);
}

void DomainSearch::run(Allowance allowance) {
  while (trials() < allowance.trials && Clock::now() < allowance.deadline) {
    if (!proposer_) proposer_.emplace(space_, order_, settings_.seed, settings_.draws);
    std::vector<Sample> tried;
    for (const Attempt* attempt : ranking())
      tried.push_back({&attempt->build.config, attempt->estimate_us, time_of(attempt)});
    const size_t count = std::min<size_t>(settings_.batch, allowance.trials - trials());
    std::vector<Candidate> candidates;
    for (const Config& config :
         proposer_->propose(tried, count, lab_.basis() == Basis::Measured ? kDaring : 0))
      candidates.push_back(space_.build(exactly(config)));
    if (candidates.empty()) return;
    try_all(candidates);
  }
}

void DomainSearch::race(size_t finalists, const std::optional<Config>& incumbent) {
  if (lab_.basis() == Basis::Predicted) return;
  std::vector<Attempt*> field;
  std::vector<const Build*> builds;
  const std::vector<const Attempt*> ranked = ranking();
  for (Attempt& attempt : attempts_) {
    const auto place = std::ranges::find(ranked, &attempt);
    if (place == ranked.end() || (std::cmp_greater_equal(place - ranked.begin(), finalists) &&
                                  attempt.build.config != incumbent))
      continue;
    builds.push_back(&field.emplace_back(&attempt)->build);
  }
  const std::vector<double> times = field.empty() ? std::vector<double>() : lab_.race(builds);
  for (size_t i = 0; i < field.size(); ++i) {
    if (!times.empty()) field[i]->time_us = times[i];
    // One that passed before has failed now, so its results are not to be trusted.
    else if (!lab_.passes(field[i]->build, domain().typical))
      field[i]->time_us.reset();
  }
  if (times.empty()) return;
  winner_ = *std::ranges::min_element(field, {}, [&](const Attempt* attempt) {
    return time_of(attempt) / (attempt->build.config == incumbent ? kTie : 1);
  });
}

void DomainSearch::hold_to(const Order& order) {
  order_ = order;
  proposer_.reset();
  winner_ = nullptr;
}

std::vector<const Attempt*> DomainSearch::ranking() const {
  std::vector<const Attempt*> ranked;
  for (const Attempt& attempt : attempts_) {
    if (attempt.time_us && (order_.name().empty() || attempt.order == order_.name()))
      ranked.push_back(&attempt);
  }
  std::ranges::stable_sort(ranked, {}, [&](const Attempt* attempt) {
    return attempt == winner_ ? 0 : time_of(attempt);
  });
  return ranked;
}

}  // namespace redtune
