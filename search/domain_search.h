// The search loop for one bucket: propose, compile, check, time.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "search/race.h"
#include "search/strategy/strategy.h"
#include "search/trial_runner.h"

namespace redtune {

/// What other members of a family found on similar inputs.
struct Precedent {
  std::vector<Config> winners;
  std::optional<double> over_floor;  ///< Their time over their floor.
};

/// Searches one domain for its fastest schedule, timing at its typical point.
class DomainSearch {
 public:
  struct Settings {
    StrategySettings strategy;
    Model model;
    size_t batch = 8;                                       ///< Candidates that compile at once.
    size_t most_in_the_running = 256;                       ///< Attempts whose code is kept.
    Clock::time_point deadline = Clock::time_point::max();  ///< Of the whole workload's search.
  };

  DomainSearch(const Workload& workload, TrialRunner& runner, Domain domain, Settings settings);
  DomainSearch(const DomainSearch&) = delete;
  DomainSearch& operator=(const DomainSearch&) = delete;

  Space& space() { return space_; }
  const Domain& domain() const { return space_.domain(); }

  /// Takes over earlier runs' trials, then tries CINN's default, the strategy's first pick and the
  /// nearest to each of `seeds`. A precedent's winners go before that pick, and `run` ends early
  /// where the evidence is that little is left to gain.
  void begin(const std::vector<Config>& seeds, std::optional<Precedent> precedent = {});
  /// Whether there is such evidence so far.
  bool has_started_well() const { return shortened_patience().has_value(); }
  /// Whether its best is even as near to the floor as the precedent's.
  bool is_level() const;
  /// Tries those that are new, and returns the time of each.
  std::vector<std::optional<double>> try_all(const std::vector<Candidate>& candidates);
  /// Tries the nearest schedule to each.
  void try_like(const std::vector<Config>& configs);
  void run(Allowance allowance);
  void race(const Race& rules);

  /// From now on only schedules that sum in this order count.
  void hold_to(const OrderConstraint& order);

  /// The attempts that passed and are still in the running, the winner first and the rest by time.
  std::vector<const Attempt*> ranking() const;
  /// The time of an attempt that passed, with those of the floor and of CINN's default.
  Timing timing_of(const Attempt& attempt) const;
  /// The attempts so far, and the trials of an earlier toolchain that were not worth timing again.
  i64 trials() const { return std::ssize(attempts_) + inherited_; }
  /// Why the last attempt that failed did so.
  const std::string& last_failure() const { return last_failure_; }

 private:
  /// The attempt with the candidate's code and geometry, and whether it is new.
  std::pair<Attempt*, bool> enter(const Candidate& candidate);
  std::vector<Config> resume();
  /// Starts compiling the candidate if it is new.
  Attempt* submit(const Candidate& candidate);
  /// Screens and records attempts as they come from the compilers, until `left` are in flight.
  void screen_until(size_t left);
  /// Submits the leader with the fastest of each part. Their kernels have compiled already.
  void submit_fastest_parts();
  /// Frees the code of all but the best attempts, so that a long search needs no more memory.
  void retire_the_slowest();
  std::vector<Candidate> propose(std::span<const Observation> tried, size_t count);
  bool counts(const Attempt& attempt) const;
  /// The `ranking`, as pointers that are const or not.
  template <class Each>
  std::vector<Each*> rank(auto& attempts) const;
  /// Those in flight count too.
  i64 trials_since_gain() const;
  /// Whether little is left to gain, should those in flight gain nothing.
  bool has_stalled(i64 patience) const;
  /// The trials without a gain that suffice, if the precedent has proved a good guide.
  std::optional<i64> shortened_patience() const;

  TrialRunner& runner_;
  Settings settings_;
  Space space_;
  OrderConstraint order_;
  std::unique_ptr<SpaceConfigs> source_;
  std::unique_ptr<Strategy> strategy_;
  std::deque<Attempt> attempts_;
  std::map<std::string, Attempt*> by_code_;  ///< By the hash of source and plan.
  std::deque<std::pair<Attempt*, Compiling>> in_flight_;
  FastestParts fastest_parts_{settings_.most_in_the_running};
  const Attempt* winner_ = nullptr;
  std::optional<Precedent> precedent_;
  std::vector<const Attempt*> borrowed_;  ///< The precedent's winners.
  i64 inherited_ = 0;
  std::optional<double> floor_us_;
  std::optional<double> cinn_us_;
  std::string last_failure_;
};

}  // namespace redtune
