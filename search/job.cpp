#include "search/job.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "search/budget.h"
#include "support/parallel.h"

namespace redtune {

namespace {

/// One workload's turn at a GPU.
struct Turn {
  size_t workload = 0;
  TuneOptions options;
};

class Job {
 public:
  Job(const std::vector<Workload>& workloads, const std::vector<TuneContext>& gpus,
      const TuneOptions& options, const std::function<void(const Outcome&)>& finished)
      : workloads_(workloads),
        gpus_(gpus),
        options_(options),
        finished_(finished),
        outcomes_(workloads.size()) {}

  std::vector<Outcome> run() && {
    std::vector<Turn> fixed;
    std::vector<Turn> ranged;
    for (size_t i = 0; i < workloads_.size(); ++i)
      (workloads_[i].signature.dims.empty() ? fixed : ranged).push_back({i, options_});
    // One fixed shape cannot keep every core compiling, so several share a GPU. A workload with
    // dims searches several of its shapes at once, and has the GPU to itself.
    const size_t sharing = searches_at_once(gpus_.front().compilers);
    if (options_.budget_s) await_references();
    take_families(fixed, sharing, sharing);
    if (!options_.trials) take(spare_turns(fixed), sharing);
    await_references();
    take_families(ranged, 1, std::min(sharing, kFollowersAtOnce));
    return std::move(outcomes_);
  }

 private:
  /// No budget of time should pay for compiling them.
  void await_references() const {
    for (const TuneContext& gpu : gpus_) {
      if (gpu.client != nullptr) gpu.client->await_reference();
    }
  }

  /// Each family's first member goes before the others, which start from its winners.
  void take_families(const std::vector<Turn>& turns, size_t sharing, size_t later_sharing) {
    std::set<std::string> families;
    std::vector<Turn> first;
    std::vector<Turn> later;
    for (const Turn& turn : turns) {
      const Workload& workload = workloads_[turn.workload];
      const std::string family = family_name(workload.name);
      const bool leads = family.empty() || families.insert(family).second;
      (leads || !may_follow_siblings(workload, options_) ? first : later).push_back(turn);
    }
    take(std::move(first), sharing);
    take(std::move(later), later_sharing);
  }

  Siblings siblings_of(const Workload& workload) {
    const std::scoped_lock lock(mutex_);
    Siblings siblings = tuned_[family_name(workload.name)];
    std::erase_if(siblings, [&](const auto& table) { return table->workload == workload.name; });
    return siblings;
  }

  void take(std::vector<Turn> turns, size_t sharing) {
    if (turns.empty()) return;
    const std::vector<Table> stored = gpus_.front().database.tables();
    const size_t lanes = std::min(turns.size(), gpus_.size() * sharing);
    // The longest programs are the slowest to compile. Begun last, they would leave cores idle.
    if (lanes > 1) {
      std::ranges::stable_sort(turns, std::greater<>(), [&](const Turn& turn) {
        return workloads_[turn.workload].program.nodes.size();
      });
    }
    std::atomic<size_t> next = 0;
    for_each_in_parallel(lanes, lanes, [&](size_t lane) {
      for (size_t i = next++; i < turns.size(); i = next++) {
        const Workload& workload = workloads_[turns[i].workload];
        Outcome& outcome = outcomes_[turns[i].workload];
        const double earlier = outcome.seconds;
        try {
          outcome = tune_workload(workload, gpus_[lane % gpus_.size()], turns[i].options, stored,
                                  lanes, siblings_of(workload));
        } catch (const Error& error) {
          if (outcome.buckets > 0) {
            gpus_.front().progress.warn(
                fmt::format("{}: its second turn failed, and the first one's result stays: {}",
                            workload.name, error.what()));
            continue;
          }
          outcome = {workload.name, error.what(),
                     dynamic_cast<const InputError*>(&error) != nullptr};
        }
        outcome.seconds += earlier;
        if (outcome.winners) {
          const std::scoped_lock lock(mutex_);
          tuned_[family_name(workload.name)].push_back(outcome.winners);
        }
        finished_(outcome);
      }
    });
  }

  /// Second turns for the workloads that are furthest from the floor, paid for by the searches that
  /// stopped early.
  std::vector<Turn> spare_turns(std::vector<Turn> turns) const {
    constexpr double kNearTheFloor = 1.03;
    const auto distance = [&](const Turn& turn) {
      return outcomes_[turn.workload].summary.over_floor.value_or(0);
    };
    const auto used = [&](const Outcome& outcome) {
      return options_.budget_s ? outcome.seconds / *options_.budget_s
                               : static_cast<double>(outcome.trials) / kTrialsOfATurn;
    };
    // What a family saves is not spent again.
    std::erase_if(turns,
                  [&](const Turn& turn) { return outcomes_[turn.workload].followed_siblings; });
    double spare = 0;
    for (const Turn& turn : turns) spare += 1 - used(outcomes_[turn.workload]);

    std::ranges::stable_sort(turns, std::greater<>(), distance);
    std::vector<Turn> chosen;
    for (Turn& turn : turns) {
      const Outcome& outcome = outcomes_[turn.workload];
      if (distance(turn) <= kNearTheFloor || used(outcome) > 1.5 || --spare < 0) continue;
      turn.options.trials = options_.budget_s ? kMaxI32 : outcome.trials + kTrialsOfATurn;
      chosen.push_back(std::move(turn));
    }
    return chosen;
  }

  const std::vector<Workload>& workloads_;
  const std::vector<TuneContext>& gpus_;
  const TuneOptions& options_;
  const std::function<void(const Outcome&)>& finished_;
  std::vector<Outcome> outcomes_;
  std::mutex mutex_;
  std::map<std::string, Siblings> tuned_;  ///< By family.
};

}  // namespace

std::vector<Outcome> tune_job(const std::vector<Workload>& workloads,
                              const std::vector<TuneContext>& gpus, const TuneOptions& options,
                              const std::function<void(const Outcome&)>& finished) {
  return Job(workloads, gpus, options, finished).run();
}

}  // namespace redtune
