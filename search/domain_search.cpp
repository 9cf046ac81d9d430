#include "search/domain_search.h"

#include <algorithm>
#include <limits>
#include <set>

#include "ir/stored/json.h"
#include "rules/presets/cinn.h"
#include "search/strategy/expected_gain.h"
#include "support/hash.h"

namespace redtune {
namespace {

/// A candidate this many times slower than the best so far is not timed precisely.
constexpr double kHopeless = 1.3;
/// Within this factor of the floor, little is left to gain.
constexpr double kAtTheFloor = 1.01;
constexpr std::chrono::microseconds kPoll(200);
/// What one proposal may take even past the deadline. Ordinary programs need a fraction of it, and
/// so get the model's pick under any budget.
constexpr std::chrono::seconds kTimeToPropose(1);

// For a search with a precedent: how near its best must be to what the precedent leads it to
// expect, and the trials without a gain that then suffice. The nearer, the less there is to find.
constexpr double kLevel = 1.01;
constexpr double kClose = 1.2;
constexpr i64 kPatienceWhenLevel = 2;
constexpr i64 kPatienceWhenUnbeaten = 8;  ///< Close, and nothing has beaten a borrowed winner.
constexpr i64 kPatienceWhenClose = 12;
/// That of `--budget 8`. With n times as much, the three above are n times as long.
constexpr i64 kUsualPatience = 64;

}  // namespace

DomainSearch::DomainSearch(const Workload& workload, TrialRunner& runner, Domain domain,
                           Settings settings)
    : runner_(runner),
      settings_(std::move(settings)),
      space_(workload, runner.target(), std::move(domain)) {}

std::pair<Attempt*, bool> DomainSearch::enter(const Candidate& candidate) {
  Build build = runner_.builder().generate(candidate);
  const auto [entry, fresh] =
      by_code_.emplace(stable_hash(build.source + Json(build.code.plan).dump()), nullptr);
  if (fresh) {
    const Prediction whole = predict_over_domain(settings_.model, candidate.schedule);
    entry->second = &attempts_.emplace_back(
        Attempt{nullptr, summation_order(candidate), whole,
                whole.time_us / settings_.model.predict(candidate.schedule).time_us});
    entry->second->parts = separate_parts(candidate.schedule);
    entry->second->build = std::make_unique<Build>(std::move(build));
  }
  return {entry->second, fresh};
}

/// Takes over the stored trials whose code is still the same. Of the others, it returns the best
/// few, to be timed again.
std::vector<Config> DomainSearch::resume() {
  constexpr size_t kRetimed = 6;
  std::map<Config, double> stale;
  for (const Trial& trial :
       runner_.basis() == Basis::Measured ? runner_.history(domain()) : std::span<const Trial>()) {
    if (is_inconclusive(trial.status)) continue;
    const std::optional<Candidate> candidate = space_.try_build(exactly(trial.config));
    if (candidate && runner_.builder().generate(*candidate).source == trial.source) {
      enter(*candidate).first->time_us = trial.time_us;
      if (!trial.time_us) last_failure_ = trial.message;
    } else if (trial.time_us) {
      stale[trial.config] = *trial.time_us;
    }
  }
  std::vector<Config> best;
  for (const auto& [config, time] : stale) best.push_back(config);
  std::ranges::stable_sort(best, {}, [&](const Config& config) { return stale.at(config); });
  best.resize(std::min(best.size(), kRetimed));
  inherited_ = std::ssize(stale) - std::ssize(best);
  return best;
}

std::vector<Candidate> DomainSearch::propose(std::span<const Observation> tried, size_t count) {
  if (!strategy_) {
    source_ = std::make_unique<SpaceConfigs>(space_, order_, settings_.model);
    strategy_ = make_strategy(*source_, settings_.strategy);
  }
  source_->stop_at(std::max(settings_.deadline, Clock::now() + kTimeToPropose));
  std::vector<Candidate> candidates;
  for (const Proposal& proposal : strategy_->propose(tried, count))
    candidates.push_back(space_.build(exactly(proposal.config)));
  return candidates;
}

void DomainSearch::begin(const std::vector<Config>& seeds, std::optional<Precedent> precedent) {
  precedent_ = std::move(precedent);
  std::vector<Config> configs = resume();
  configs.insert(configs.end(), seeds.begin(), seeds.end());
  const bool fresh = trials() == 0;
  const bool borrows = precedent_ && !precedent_->winners.empty();
  const Attempt* cinn = submit(cinn_default(space_));
  for (const Candidate& candidate : fresh && !borrows ? propose({}, 1) : std::vector<Candidate>()) {
    submit(candidate);
    // The learned model has seen few scans, lists and runs, so the estimate gives a second opinion.
    if (settings_.strategy.kind == StrategyKind::Evolutionary &&
        runner_.basis() == Basis::Measured && configs.empty() && !precedent_ &&
        !std::ranges::all_of(candidate.schedule.kernels, &Kernel::has_plain_sweeps))
      configs.push_back(first_pick(space_, Model()));
  }
  const auto submit_like = [&](const Config& config) {
    const std::optional<Candidate> candidate = space_.try_build(nearest_to(config));
    return candidate ? submit(*candidate) : nullptr;
  };
  for (const Config& config : precedent_ ? precedent_->winners : std::vector<Config>()) {
    if (const Attempt* attempt = submit_like(config)) borrowed_.push_back(attempt);
  }
  for (const Config& config : configs) submit_like(config);
  // The first two are timed in order, since the others are judged against them.
  for (size_t i = 0; i < std::min<size_t>(2, in_flight_.size()); ++i) {
    for (const auto& kernel : in_flight_[i].second) kernel.wait();
  }
  screen_until(0);
  if (!space_.workload().ordered_sum) cinn_us_ = cinn->time_us;
  floor_us_ = runner_.floor_us(domain().typical);
  if (fresh && borrows && !is_level()) try_all(propose({}, 1));
}

std::optional<i64> DomainSearch::shortened_patience() const {
  if (!precedent_) return std::nullopt;
  const std::vector<const Attempt*> ranked = ranking();
  if (ranked.empty()) return std::nullopt;
  const Attempt& best = *ranked.front();
  const double floor_us = floor_us_.value_or(0);
  const double expected_us = precedent_->over_floor.value_or(0) * floor_us;
  if (best.time_us <= kAtTheFloor * floor_us) return 0;
  if (best.time_us <= kLevel * expected_us) return kPatienceWhenLevel;
  if (best.time_us > kClose * std::max(expected_us, floor_us)) return std::nullopt;
  const bool unbeaten = std::ranges::any_of(
      borrowed_, [&](const Attempt* each) { return each->score() <= kLevel * best.score(); });
  return unbeaten ? kPatienceWhenUnbeaten : kPatienceWhenClose;
}

bool DomainSearch::is_level() const {
  return shortened_patience().value_or(kMaxI64) <= kPatienceWhenLevel;
}

Attempt* DomainSearch::submit(const Candidate& candidate) {
  const auto [attempt, fresh] = enter(candidate);
  if (fresh) in_flight_.emplace_back(attempt, runner_.builder().compile_apart(*attempt->build));
  return attempt;
}

void DomainSearch::screen_until(size_t left) {
  while (in_flight_.size() > left) {
    // Whichever has compiled goes first, so that one slow compile holds up no other. Predictions
    // go in the order of submission instead, so that every run gives the same result.
    const auto is_ready = [&](const auto& each) {
      return runner_.basis() == Basis::Predicted ||
             std::ranges::all_of(each.second, [](const auto& kernel) {
               return kernel.wait_for(kPoll) == std::future_status::ready;
             });
    };
    const auto next = std::ranges::find_if(in_flight_, is_ready);
    if (next == in_flight_.end()) continue;
    Attempt& attempt = *next->first;
    const Compiling kernels = std::move(next->second);
    in_flight_.erase(next);

    const std::vector<const Attempt*> ranked = ranking();
    const double hopeless = ranked.empty()
                                ? std::numeric_limits<double>::max()
                                : kHopeless * ranked.front()->score() / attempt.to_domain;
    // The first is CINN's default, which may be too slow to time twice.
    if (ranked.empty()) attempt.parts.clear();
    const auto [trial, parts_us] =
        runner_.screen(*attempt.build, kernels, attempt.parts,
                       attempt.prediction.time_us / attempt.to_domain, hopeless);
    fastest_parts_.offer(attempt.build->config, attempt.parts, parts_us);
    attempt.time_us = trial.time_us;
    if (!trial.time_us) last_failure_ = trial.message;
  }
  runner_.save();
  retire_the_slowest();
}

void DomainSearch::submit_fastest_parts() {
  const std::vector<const Attempt*> ranked = ranking();
  if (ranked.empty() || ranked.front()->parts.empty()) return;
  const Attempt& leader = *ranked.front();
  // Small gains in many parts add up to more than a tie.
  const double least_us =
      (kTie - 1) * leader.time_us.value_or(0) / static_cast<double>(leader.parts.size());
  const Config config = fastest_parts_.improve(leader.build->config, least_us);
  if (config == leader.build->config) return;
  if (const std::optional<Candidate> candidate = order_.build(space_, nearest_to(config)))
    submit(*candidate);
}

void DomainSearch::retire_the_slowest() {
  const std::vector<const Attempt*> ranked = ranking();
  if (ranked.size() <= settings_.most_in_the_running) return;
  const std::set slowest(
      ranked.begin() + static_cast<std::ptrdiff_t>(settings_.most_in_the_running), ranked.end());
  for (Attempt& attempt : attempts_) {
    if (!slowest.contains(&attempt)) continue;
    runner_.builder().forget(*std::exchange(attempt.build, nullptr));
    std::string().swap(attempt.order);
  }
}

std::vector<std::optional<double>> DomainSearch::try_all(const std::vector<Candidate>& candidates) {
  std::vector<const Attempt*> all;
  for (const Candidate& candidate : candidates) all.push_back(submit(candidate));
  screen_until(0);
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

i64 DomainSearch::trials_since_gain() const {
  double best = std::numeric_limits<double>::max();
  i64 since_gain = 0;
  for (const Attempt& attempt : attempts_) {
    const bool gains = counts(attempt) && attempt.score() * kTie < best;
    if (gains) best = attempt.score();
    since_gain = gains ? 0 : since_gain + 1;
  }
  return since_gain + inherited_;
}

bool DomainSearch::has_stalled(i64 patience) const {
  const std::vector<const Attempt*> ranked = ranking();
  const bool at_floor =
      !ranked.empty() && ranked.front()->time_us <= kAtTheFloor * floor_us_.value_or(0);
  constexpr double kNoGain = std::numeric_limits<double>::max();
  std::vector<double> times;
  for (const Attempt& attempt : attempts_)
    times.push_back(counts(attempt) ? attempt.score() : kNoGain);
  times.resize(times.size() + inherited_, kNoGain);
  return !ranked.empty() &&
         expected_gain(times, at_floor ? patience / 2 : patience) < kWorthwhileGain;
}

void DomainSearch::run(Allowance allowance) {
  while (trials() < allowance.trials && Clock::now() < allowance.deadline) {
    if (settings_.strategy.kind == StrategyKind::Evolutionary) submit_fastest_parts();
    i64 count = std::min(static_cast<i64>(settings_.batch) - std::ssize(in_flight_),
                         allowance.trials - trials());
    if (const std::optional<i64> patience = shortened_patience())
      count = std::min(count, *patience * std::max<i64>(1, allowance.patience / kUsualPatience) -
                                  trials_since_gain());
    if (has_stalled(allowance.patience)) count = 0;
    if (count <= 0 && in_flight_.empty()) break;
    if (count <= 0) {
      screen_until(0);  // One of them may yet gain.
      continue;
    }
    std::vector<Observation> tried;
    for (const Attempt* attempt : ranking())
      tried.push_back({&attempt->build->config, attempt->prediction, attempt->score()});
    const std::vector<Candidate> candidates = propose(tried, count);
    if (candidates.empty()) break;
    for (const Candidate& candidate : candidates) submit(candidate);
    // The other half goes on compiling while the next ones are picked.
    screen_until(settings_.batch / 2);
  }
  screen_until(0);
}

template <class Each>
std::vector<Each*> DomainSearch::rank(auto& attempts) const {
  std::vector<Each*> ranked;
  for (Each& attempt : attempts) {
    if (counts(attempt)) ranked.push_back(&attempt);
  }
  std::ranges::stable_sort(ranked, {}, [&](const Attempt* attempt) {
    return attempt == winner_ ? 0 : attempt->score();
  });
  return ranked;
}

std::vector<const Attempt*> DomainSearch::ranking() const { return rank<const Attempt>(attempts_); }

void DomainSearch::race(const Race& rules) {
  if (runner_.basis() == Basis::Predicted) return;
  if (const Attempt* winner = run_race(rules, rank<Attempt>(attempts_), runner_)) winner_ = winner;
}

void DomainSearch::hold_to(const OrderConstraint& order) {
  order_ = order;
  strategy_.reset();
  winner_ = nullptr;
}

bool DomainSearch::counts(const Attempt& attempt) const {
  return attempt.build && attempt.time_us &&
         (order_.name().empty() || attempt.order == order_.name());
}

Timing DomainSearch::timing_of(const Attempt& attempt) const {
  return {domain().typical, attempt.time_us.value_or(0), floor_us_, cinn_us_};
}

}  // namespace redtune
