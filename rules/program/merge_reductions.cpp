#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "ir/schedule/dataflow.h"
#include "rules/program/join.h"
#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

using Kind = Value::Kind;

/// How much is fused; each level includes those before it.
enum class Fuse : std::uint8_t { Epilogues, Statistics, Rows, All };
constexpr std::array kFuseNames = {"epilogues", "statistics", "rows", "all"};

constexpr size_t kNeighbourhood = 24;
constexpr size_t kMostReductions = 12;
constexpr size_t kMostValues = 1000;

/// Finds `sum(exp(z - max(z)))` and computes it in the sweep of its maximum, by rescaling.
class RunningMaximum {
 public:
  explicit RunningMaximum(Schedule& schedule) : schedule_(schedule), values_(schedule.values) {}

  /// Returns whether it found any.
  bool apply(Kernel& kernel) {
    length_ = kernel.swept.extent();
    for (const ValueId id : schedule_.values_of(kernel, Kind::Reduce)) {
      if (const std::optional<ValueId> z = shifted_operand(values_[id])) operands_.insert(*z);
    }
    if (operands_.empty()) return false;
    kernel.stores = Rewriter(schedule_, {}, [&](const Value& v) {
                      return replace_sum(v);
                    }).stores(kernel.stores);
    kernel.stores = Rewriter(schedule_, {}, [&](const Value& v) {
                      return replace_maximum(v);
                    }).stores(kernel.stores);
    return true;
  }

 private:
  static bool is(const Value& value, Op op) {
    return value.kind == Kind::Compute && value.op == op;
  }
  static bool is(const Value& value, Reducer reducer) {
    return value.kind == Kind::Reduce && value.reducer == reducer && value.level == Level::Row;
  }
  const Value& first(const Value& value) const { return values_[value.operands[0]]; }

  std::optional<ValueId> shifted_operand(const Value& sum) const {
    if (!is(sum, Reducer::Sum) || !is(first(sum), Op::Exp) || !is(first(first(sum)), Op::Sub))
      return std::nullopt;
    const ValueId z = first(first(sum)).operands[0];
    const Value& shift = values_[first(first(sum)).operands[1]];
    const bool by_maximum = shift.kind == Kind::Field && shift.field == 0 &&
                            (is(first(shift), Reducer::Max) || is(first(shift), Reducer::ExpSum));
    return by_maximum && first(shift).operands[0] == z ? std::optional(z) : std::nullopt;
  }

  std::optional<ValueId> replace_sum(const Value& field) {
    const std::optional<ValueId> z =
        field.kind == Kind::Field ? shifted_operand(first(field)) : std::nullopt;
    if (!z) return std::nullopt;
    operands_.insert(*z);
    const ValueId state = schedule_.reduce(Reducer::ExpSum, {*z});
    // An infinite maximum makes the written sum NaN, but an empty row's is still 0.
    const ValueId top = schedule_.field(state, 0);
    const ValueId sum = schedule_.compute(
        Op::Add, field.type,
        {schedule_.field(state, 1), schedule_.compute(Op::Sub, field.type, {top, top})});
    if (schedule_.domain.lowest(length_) > 0) return sum;
    return schedule_.compute(Op::Where, field.type,
                             {schedule_.cast(DType::Bool, schedule_.index(DType::I64, length_)),
                              sum, schedule_.constant(field.type, 0)});
  }

  std::optional<ValueId> replace_maximum(const Value& maximum) {
    if (!is(maximum, Reducer::Max) || !operands_.contains(maximum.operands[0])) return std::nullopt;
    return schedule_.reduce(Reducer::ExpSum, maximum.operands);
  }

  Schedule& schedule_;
  const Interned<Value>& values_;
  Expr length_;
  std::set<ValueId> operands_;
};

class Merger {
 public:
  Merger(Schedule schedule, Fuse fuse, bool online)
      : schedule_(std::move(schedule)), fuse_(fuse), online_(online) {
    for (const Join most : {Join::Epilogue, Join::Sweep, Join::Group, Join::Column}) {
      while (merge_pass(most)) {
      }
    }
    for (size_t i = 0; i < schedule_.kernels.size(); ++i)
      schedule_.kernels[i].name = fmt::format("k{}", i);
  }

  const Schedule& result() const { return schedule_; }
  bool went_online() const { return went_online_; }

 private:
  bool merge_pass(Join most) {
    const size_t before = schedule_.kernels.size();
    for (size_t host = 0; host < schedule_.kernels.size(); ++host) {
      size_t guest = host - std::min(host, kNeighbourhood);
      while (host < schedule_.kernels.size() &&
             guest < std::min(schedule_.kernels.size(), host + kNeighbourhood)) {
        if (guest == host || !merge(host, guest, most)) ++guest;
      }
    }
    return schedule_.kernels.size() < before;
  }

  bool feeds(const Kernel& producer, const Kernel& consumer) const {
    return std::ranges::any_of(producer.stores, [&](const Store& store) {
      return reads(schedule_, consumer, store.buffer);
    });
  }

  bool allows(const Joined& joined) const {
    if (schedule_.values_of(joined.kernel).size() > kMostValues ||
        schedule_.values_of(joined.kernel, Kind::Reduce).size() > kMostReductions) {
      return false;
    }
    if (joined.how == Join::Epilogue) return true;
    // A column's partial sums follow the number of rows, which an invariant order must not.
    if (joined.how == Join::Column && schedule_.signature->is_invariant()) return false;
    if (joined.how != Join::Sweep) return fuse_ == Fuse::All;
    return fuse_ >= Fuse::Rows ||
           (fuse_ == Fuse::Statistics && Dataflow(schedule_, joined.kernel).sweeps().size() == 1);
  }

  bool merge(size_t host, size_t guest, Join most) {
    std::vector<Kernel>& kernels = schedule_.kernels;
    std::optional<Join>& due =
        due_.try_emplace({kernels[host].name, kernels[guest].name}, most).first->second;
    if (!due || *due > most) return false;
    due.reset();
    std::optional<Joined> joined = join(schedule_, kernels[host], kernels[guest]);
    if (!joined) return false;
    const bool online = online_ && RunningMaximum(schedule_).apply(joined->kernel);
    if (joined->how > most) due = joined->how;
    if (due || !allows(*joined)) return false;

    // Kernels in between move behind the merged one if they need the earlier half.
    const auto first = kernels.begin() + static_cast<std::ptrdiff_t>(std::min(host, guest));
    const auto last = kernels.begin() + static_cast<std::ptrdiff_t>(std::max(host, guest));
    std::vector<Kernel> ahead(kernels.begin(), first);
    std::vector<Kernel> behind;
    for (auto between = first + 1; between != last; ++between) {
      const bool waits =
          feeds(*first, *between) ||
          std::ranges::any_of(behind, [&](const Kernel& k) { return feeds(k, *between); });
      if (waits && feeds(*between, *last)) return false;
      (waits ? behind : ahead).push_back(*between);
    }
    behind.insert(behind.end(), last + 1, kernels.end());
    std::erase_if(joined->kernel.stores, [&](const Store& store) {
      return schedule_.argument(store.buffer) == nullptr &&
             std::ranges::none_of(
                 behind, [&](const Kernel& k) { return reads(schedule_, k, store.buffer); });
    });
    joined->kernel.name = fmt::format("merged{}", ++merges_);
    kernels = std::move(ahead);
    kernels.push_back(std::move(joined->kernel));
    kernels.insert(kernels.end(), behind.begin(), behind.end());
    went_online_ |= online;
    return true;
  }

  Schedule schedule_;
  Fuse fuse_;
  bool online_;
  bool went_online_ = false;
  int merges_ = 0;
  /// By the names of a host and a guest: the pass in which to try them again, if in any.
  std::map<std::pair<std::string, std::string>, std::optional<Join>> due_;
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

}  // namespace

void merge_reductions(Schedule& schedule, Chooser& choose) {
  std::vector<Option> levels;
  std::vector<Merger> mergers;
  std::string usual;
  for (size_t i = 0; i < kFuseNames.size(); ++i) {
    const Schedule& merged = mergers.emplace_back(schedule, static_cast<Fuse>(i), true).result();
    const bool gains = i == 0 || merged.kernels.size() < mergers[i - 1].result().kernels.size();
    levels.push_back({kFuseNames.at(i), gains ? "" : "it joins no more than the level below"});
    if (gains && (i == 0 || !starves_the_gpu(merged))) usual = kFuseNames.at(i);
  }
  const auto level =
      std::ranges::find(levels, choose.option("fuse", levels, usual), &Option::name) -
      levels.begin();
  const bool found = mergers[level].went_online();
  const bool online = choose.flag("running_max", true,
                                  found ? "" : "no sum of exponentials is merged with its maximum");
  schedule = online || !found ? mergers[level].result()
                              : Merger(schedule, static_cast<Fuse>(level), false).result();
}

}  // namespace redtune
