#include "rules/program/merge_reductions.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "ir/schedule/dataflow.h"
#include "ir/schedule/runs.h"
#include "rules/program/join.h"
#include "rules/program/running_maximum.h"
#include "rules/rules.h"

namespace redtune {
namespace {

using Kind = Value::Kind;

/// One choice of the decision `fuse`. Pointwise work on a kernel's results always joins it.
struct Fusion {
  const char* name = nullptr;
  size_t sweeps = 0;                ///< That a kernel may have after it has taken in another's.
  bool groups_and_columns = false;  ///< Reductions over other axes may join a row's.
  bool batches = false;             ///< So may columns under a batch axis.
  /// Large kernels take in the readers of their results first, and then each other. So neither a
  /// sibling nor a tiny reduction can come between two passes over the same rows.
  bool large_first = false;
  bool partials = false;  ///< What is left over may join loosely, or as partial results.
  bool distant = false;  ///< Only the readers of a kernel's results join it, but from any distance.
};

constexpr size_t kAny = std::numeric_limits<size_t>::max();
/// Each includes those before it.
constexpr std::array<Fusion, 7> kFusions = {{{"epilogues", 0},
                                             {"statistics", 1},
                                             {"rows", kAny},
                                             {"all", kAny, true},
                                             {"batches", kAny, true, true},
                                             {"large_first", kAny, true, true, true},
                                             {"partials", kAny, true, true, true, true}}};
/// The last choice before loose and partial joins.
constexpr Fusion kFullestFusion = kFusions[kFusions.size() - 2];
constexpr Fusion kDistantEpilogues = {.name = "distant_epilogues", .distant = true};

/// Each pass makes joins of one more kind, so that a cheap one is never lost to a dearer one.
constexpr std::array kPasses = {Join::Epilogue,    Join::Sweep, Join::Group,  Join::Column,
                                Join::BatchColumn, Join::Loose, Join::Partial};
/// The last two passes come only when no round has anything else left.
constexpr size_t kLoosePass = kPasses.size() - 2;

constexpr size_t kNeighbourhood = 24;  // Kernels on either side that one may join.
constexpr size_t kMostReductions = 12;
constexpr size_t kMostValues = 1000;
constexpr double kSmallShare = 1.0 / 16;  // Of the positions that the largest kernel visits.

class Merger {
 public:
  Merger(Schedule schedule, Fusion fusion, bool online)
      : schedule_(std::move(schedule)), fusion_(fusion), online_(online) {
    for (Kernel& kernel : std::exchange(schedule_.kernels, {}))
      slots_.push_back(enter(std::move(kernel)));
    for (const Slot& slot : slots_) large_ = std::max(large_, kSmallShare * slot.positions);
    if (fusion.large_first) {
      merge_all({large_, true});
      merge_all({large_, false});
    }
    merge_all({.readers_only = fusion.distant});
    while (fusion.partials && (merge_pass(kLoosePass, {}) || merge_pass(kLoosePass + 1, {large_})))
      merge_all({});
    large_kernels_ =
        std::ranges::count_if(slots_, [&](const Slot& slot) { return slot.positions >= large_; });
    for (Slot& slot : slots_) {
      slot.kernel.name = fmt::format("k{}", schedule_.kernels.size());
      schedule_.kernels.push_back(std::move(slot.kernel));
    }
  }

  const Schedule& result() const { return schedule_; }
  bool improves_on(const Merger& other) const {
    if (!fusion_.large_first) return schedule_.kernels.size() < other.schedule_.kernels.size();
    return std::tuple(large_kernels_, schedule_.kernels.size(), store_count()) <
           std::tuple(other.large_kernels_, other.schedule_.kernels.size(), other.store_count());
  }
  /// False if it met none of the joins that the next level adds.
  bool might_gain_by(const Fusion& next) const {
    if (next.partials) return met_.contains(Join::Loose) || met_.contains(Join::Partial);
    return !next.batches || next.large_first || met_.contains(Join::BatchColumn);
  }
  bool went_online() const { return went_online_; }

 private:
  struct Slot {
    Kernel kernel;
    int id = 0;  ///< A merged kernel gets a new one.
    std::set<BufferId> reads;
    double positions = 1;  ///< That it visits, at the middle of the job's shapes.
  };

  /// The pairs that one round of merging looks at.
  struct Round {
    double fewest_positions = 0;  ///< Of the host.
    bool readers_only = false;    ///< The guest must read a result of the host's.
  };

  size_t store_count() const {
    size_t count = 0;
    for (const Kernel& kernel : schedule_.kernels) count += kernel.stores.size();
    return count;
  }

  static bool feeds(const Slot& producer, const Slot& reader) {
    return std::ranges::any_of(producer.kernel.stores, [&](const Store& store) {
      return reader.reads.contains(store.buffer);
    });
  }

  Slot enter(Kernel kernel) {
    Slot slot{std::move(kernel), slot_count_++, {}};
    for (const ValueId id : schedule_.values_of(slot.kernel, Kind::Load))
      slot.reads.insert(schedule_.values[id].buffer);
    for (const BufferId buffer : slot.reads) ++readers_[buffer];
    for (const Loop* loop : {&slot.kernel.kept, &slot.kernel.swept}) {
      for (const Axis& axis : loop->axes)
        slot.positions *= static_cast<double>(evaluate(axis.extent, middle_));
    }
    return slot;
  }

  void merge_all(Round round) {
    for (size_t pass = 0; pass < kLoosePass; ++pass) {
      while (merge_pass(pass, round)) {
      }
    }
  }

  bool merge_pass(size_t pass, Round round) {
    const int before = slot_count_;
    const size_t reach = fusion_.distant ? slots_.size() : kNeighbourhood;
    for (size_t host = 0; host < slots_.size(); ++host) {
      if (slots_[host].positions < round.fewest_positions) continue;
      size_t guest = host - std::min(host, reach);
      while (host < slots_.size() && guest < std::min(slots_.size(), host + reach)) {
        const bool eligible =
            guest != host && (!round.readers_only || feeds(slots_[host], slots_[guest]));
        if (!eligible || !merge(host, guest, pass)) ++guest;
      }
    }
    return slot_count_ > before;
  }

  /// The ids of the kernels between two that need the first one's results. Nothing if the last one
  /// needs theirs in turn, so that the two cannot become one.
  std::optional<std::set<int>> dependants_between(size_t first, size_t last) const {
    std::set<int> dependants;
    std::set<BufferId> derived;
    for (const Store& store : slots_[first].kernel.stores) derived.insert(store.buffer);
    for (const Slot& slot : std::span(slots_).subspan(first + 1, last - first - 1)) {
      if (std::ranges::none_of(slot.reads, [&](BufferId b) { return derived.contains(b); }))
        continue;
      for (const Store& store : slot.kernel.stores) {
        if (slots_[last].reads.contains(store.buffer)) return std::nullopt;
        derived.insert(store.buffer);
      }
      dependants.insert(slot.id);
    }
    return dependants;
  }

  bool allows(Join how) const {
    switch (how) {
      case Join::Epilogue: return true;
      case Join::Sweep: return fusion_.sweeps > 0;
      case Join::Group: return fusion_.groups_and_columns;
      // A column's partial sums follow the number of rows, which an invariant order must not.
      case Join::Column: return fusion_.groups_and_columns && !schedule_.signature->is_invariant();
      case Join::BatchColumn: return fusion_.batches && allows(Join::Column);
      case Join::Loose:
      case Join::Partial: return fusion_.partials;
    }
    return false;
  }

  bool fits(const Kernel& kernel, Join how) const {
    if (kernel.longest_run) {
      // CutRuns needs a single sweep. A kernel that spreads results is never cut, and may have
      // more.
      const Dataflow flow(schedule_, kernel);
      if (mixes_runs(schedule_, flow) || (only_reduces_runs(kernel) && flow.sweeps().size() != 1))
        return false;
    }
    return schedule_.values_of(kernel).size() <= kMostValues &&
           schedule_.values_of(kernel, Kind::Reduce).size() <= kMostReductions &&
           (how != Join::Sweep || Dataflow(schedule_, kernel).sweeps().size() <= fusion_.sweeps);
  }

  /// Returns whether the two became one. A join of a kind that a later pass makes is put off until
  /// then, and any other pair is tried only once.
  bool merge(size_t host, size_t guest, size_t pass) {
    size_t& due = due_.try_emplace({slots_[host].id, slots_[guest].id}, pass).first->second;
    if (due > pass) return false;
    due = kPasses.size();
    const auto [first, last] = std::minmax(host, guest);
    const std::optional<std::set<int>> dependants = dependants_between(first, last);
    if (!dependants) return false;

    Join how = Join::Epilogue;
    std::optional<Joined> joined =
        join(schedule_, slots_[host].kernel, slots_[guest].kernel, [&](Join found) {
          how = found;
          met_.insert(how);
          if (!allows(how)) return false;
          const size_t own_pass = std::ranges::find(kPasses, how) - kPasses.begin();
          if (own_pass > pass) due = own_pass;
          return own_pass <= pass;
        });
    if (!joined) return false;
    const bool online = online_ && use_running_maximum(schedule_, joined->kernel);
    if (!fits(joined->kernel, how)) return false;
    replace(first, last, *std::move(joined), *dependants);
    went_online_ |= online;
    return true;
  }

  /// Puts `joined` in the place of two kernels, just ahead of those between that need its results.
  void replace(size_t first, size_t last, Joined joined, const std::set<int>& dependants) {
    for (const size_t gone : {first, last}) {
      for (const BufferId buffer : slots_[gone].reads) --readers_[buffer];
    }
    std::optional<Slot> rest;
    if (joined.rest) rest = enter(*std::move(joined.rest));
    std::erase_if(joined.kernel.stores, [&](const Store& store) {
      return schedule_.argument(store.buffer) == nullptr && readers_[store.buffer] == 0;
    });
    const auto at = [&](size_t place) {
      return slots_.begin() + static_cast<std::ptrdiff_t>(place);
    };
    slots_[first] = enter(std::move(joined.kernel));
    const auto behind = std::stable_partition(
        at(first + 1), at(last), [&](const Slot& slot) { return !dependants.contains(slot.id); });
    std::rotate(at(first), at(first + 1), behind);
    const auto after = static_cast<size_t>(behind - slots_.begin());
    slots_.erase(at(last));
    if (rest) slots_.insert(at(after), *std::move(rest));
  }

  Schedule schedule_;
  Fusion fusion_;
  bool online_;  ///< Sums of exponentials may take a running maximum.
  bool went_online_ = false;
  std::set<Join> met_;
  Point middle_ = schedule_.signature->middle();
  double large_ = 0;  ///< The positions from which a kernel counts as large.
  std::ptrdiff_t large_kernels_ = 0;
  std::vector<Slot> slots_;
  int slot_count_ = 0;
  std::map<BufferId, int> readers_;
  /// By the ids of a host and a guest: the first pass in which to try them again.
  std::map<std::pair<int, int>, size_t> due_;
};

/// Whether some kernel would leave most of the GPU idle, because rows that are swept twice cannot
/// spread further than a cluster.
bool starves_the_gpu(const Schedule& schedule) {
  constexpr i64 kLongRow = 1 << 15;
  const i64 cluster = schedule.target->max_cluster;
  return std::ranges::any_of(schedule.kernels, [&](const Kernel& kernel) {
    return Dataflow(schedule, kernel).sweeps().size() > 1 &&
           schedule.domain.usually(kernel.swept.extent()) > kLongRow * cluster &&
           schedule.domain.usually(kernel.kept.extent()) < schedule.target->sm_count / cluster;
  });
}

/// Outputs are written last, so in a program with many, each is far from the kernel that it reads.
void join_distant_epilogues(Schedule& schedule, Chooser& choose) {
  if (schedule.kernels.size() <= kNeighbourhood) return;
  const Merger merger(schedule, kDistantEpilogues, false);
  const bool gains = merger.result().kernels.size() < schedule.kernels.size();
  if (choose.new_flag(kDistantEpilogues.name, gains ? "" : "no epilogue is left over"))
    schedule = merger.result();
}

}  // namespace

Schedule fully_merged(const Schedule& schedule) {
  return Merger(schedule, kFullestFusion, true).result();
}

void merge_reductions(Schedule& schedule, Chooser& choose) {
  std::vector<Option> levels;
  std::vector<Merger> mergers;
  std::string usual;
  for (size_t i = 0; i < kFusions.size(); ++i) {
    const Fusion& fusion = kFusions.at(i);
    if (i > 0 && !mergers.back().might_gain_by(fusion))
      mergers.push_back(mergers.back());
    else
      mergers.emplace_back(schedule, fusion, true);
    const Schedule& merged = mergers.back().result();
    const bool gains = i == 0 || mergers[i].improves_on(mergers[i - 1]);
    levels.push_back({fusion.name, gains ? "" : "it joins no more than the level below"});
    if (gains && (i == 0 || !starves_the_gpu(merged))) usual = fusion.name;
  }
  const auto level =
      std::ranges::find(levels, choose.option("fuse", levels, usual), &Option::name) -
      levels.begin();
  const bool found = mergers[level].went_online();
  const bool online = choose.flag("running_max", true,
                                  found ? "" : "no sum of exponentials is merged with its maximum");
  schedule = online || !found ? mergers[level].result()
                              : Merger(schedule, kFusions.at(level), false).result();
  join_distant_epilogues(schedule, choose);
}

}  // namespace redtune
