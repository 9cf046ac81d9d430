#include <algorithm>
#include <set>

#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// Past this many stages in one kernel the rest stay kernels of their own. It bounds the code for
/// programs that read each value through several different views.
constexpr int kMostInlined = 400;
constexpr int kLargestIndex = 200;
constexpr size_t kMostAxes = 2 * kMaxRank;

/// The factors that a plain index may have. Every bucket must come to the same.
Range plain_factors(const Schedule& schedule) {
  std::vector<Range> middle;
  for (const i64 value : schedule.signature->middle()) middle.push_back({value, value});
  i64 most = 1 << 16;
  for (const Buffer& buffer : schedule.buffers)
    most = std::max(most, bounds(buffer.elements, middle).high);
  return {-most, most};
}

class Inliner {
 public:
  Inliner(Schedule& schedule, const std::map<BufferId, const Kernel*>& pointwise, Range factors)
      : schedule_(schedule), pointwise_(pointwise), factors_(factors) {}

  Rewriter rewriter(std::map<int, Expr> axes) {
    return {schedule_, std::move(axes), [this](const Value& value) { return expand(value); }};
  }

 private:
  /// Each reshape of a transpose doubles an index and multiplies its factors. Once they outgrow
  /// every tensor, a temporary starts afresh.
  bool is_tangled(const Shape& index) const {
    return std::ranges::any_of(index, [&](const Expr& e) {
      return e.size() > kLargestIndex || !std::ranges::all_of(e.terms(), [&](const Term& term) {
               return factors_.contains(term.coefficient);
             });
    });
  }

  std::optional<ValueId> expand(const Value& load) {
    if (load.kind != Value::Kind::Load || !pointwise_.contains(load.buffer)) return std::nullopt;
    const std::pair key(load.buffer, load.index);
    if (const auto found = expanded_.find(key); found != expanded_.end()) return found->second;
    if (++count_ > kMostInlined || is_tangled(load.index)) return std::nullopt;
    const Store& store = pointwise_.at(load.buffer)->stores[0];
    std::map<int, Expr> axes;
    for (size_t i = 0; i < store.index.size(); ++i) {
      if (const Atom* axis = store.index[i].as_atom()) axes[axis->id] = load.index[i];
    }
    return expanded_[key] = rewriter(std::move(axes)).value(store.value);
  }

  Schedule& schedule_;
  const std::map<BufferId, const Kernel*>& pointwise_;
  Range factors_;
  std::map<std::pair<BufferId, Shape>, ValueId> expanded_;
  int count_ = 0;
};

/// An inlined reshape divides an axis; two axes say the same without a division.
bool split_a_divided_axis(Schedule& schedule, Kernel& kernel) {
  std::vector<std::pair<Axis, Expr>> divisions;
  for (const ValueId id : schedule.values_of(kernel)) {
    for (const Expr& e : schedule.values[id].index) {
      for_each_atom(e, [&](const Atom& atom) {
        const Atom* axis = atom.kind == Atom::Kind::Div ? atom.a.as_atom() : nullptr;
        if (axis != nullptr && axis->kind == Atom::Kind::Axis)
          divisions.push_back({{axis->id, axis->a}, atom.b});
      });
    }
  }
  return kernel.kept.axes.size() + kernel.swept.axes.size() < kMostAxes &&
         std::ranges::any_of(
             divisions,
             [&](const auto& division) {
               return split_axis(schedule, kernel, division.first, division.second);
             });
}

}  // namespace

void auto_inline(Schedule& schedule, Chooser& /*choose*/) {
  std::map<BufferId, const Kernel*> pointwise;
  for (const Kernel& kernel : schedule.kernels) {
    if (schedule.values_of(kernel, Value::Kind::Reduce).empty())
      pointwise[kernel.stores[0].buffer] = &kernel;
  }
  const Range factors = plain_factors(schedule);
  std::vector<Kernel> kept;
  std::set<BufferId> needed;
  for (auto original = schedule.kernels.rbegin(); original != schedule.kernels.rend(); ++original) {
    const BufferId result = original->stores[0].buffer;
    if (schedule.argument(result) == nullptr && !needed.contains(result)) continue;
    Kernel& kernel = kept.emplace_back(*original);
    Inliner inliner(schedule, pointwise, factors);
    kernel.stores = inliner.rewriter({}).stores(kernel.stores);
    while (split_a_divided_axis(schedule, kernel)) {
    }
    for (const ValueId id : schedule.values_of(kernel, Value::Kind::Load))
      needed.insert(schedule.values[id].buffer);
  }
  schedule.kernels.assign(kept.rbegin(), kept.rend());
  for (size_t i = 0; i < schedule.kernels.size(); ++i)
    schedule.kernels[i].name = fmt::format("k{}", i);
}

}  // namespace redtune
