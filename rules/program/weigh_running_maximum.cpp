// An entropy or an expectation is sum(w * exp(z - s)), where s follows from the maximum of z. That
// equals exp(max - s) * sum(w * exp(z - max)), whose sum can be rescaled as the maximum rises.
#include <algorithm>
#include <set>

#include "ir/schedule/dataflow.h"
#include "rules/program/running_maximum.h"
#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

using Kind = Value::Kind;

class Weigher {
 public:
  Weigher(Schedule& schedule, Kernel& kernel)
      : schedule_(schedule), values_(schedule.values), kernel_(kernel), flow_(schedule, kernel) {}

  /// Rewrites one such sum, and returns whether there was one.
  bool weigh_one() {
    return std::ranges::any_of(flow_.reductions(Level::Row), [&](ValueId id) {
      return values_[id].reducer == Reducer::Sum && is_float(values_[id].type) && weigh(id);
    });
  }

 private:
  struct Factor {
    ValueId value = 0;
    Op op = Op::Mul;  ///< Or Div.
  };

  bool is(ValueId id, Op op) const { return values_[id].computes(op); }

  void add_factors(ValueId id, std::vector<Factor>& factors) const {
    if (!flow_.varies_in_row(id) || !(is(id, Op::Mul) || is(id, Op::Div))) {
      factors.push_back({id});
      return;
    }
    add_factors(values_[id].operands[0], factors);
    if (is(id, Op::Mul))
      add_factors(values_[id].operands[1], factors);
    else
      factors.push_back({values_[id].operands[1], Op::Div});
  }

  std::set<ValueId> reductions_under(ValueId id) const {
    std::set<ValueId> found;
    for (const ValueId each : values_.reachable({id})) {
      if (values_[each].kind == Kind::Reduce) found.insert(each);
    }
    return found;
  }

  bool finds_maximum_of(ValueId id, ValueId z) const {
    const Value& value = values_[id];
    return value.kind == Kind::Reduce && value.level == Level::Row && value.operands[0] == z &&
           (value.reducer == Reducer::Max || value.reducer == Reducer::ExpSum ||
            value.reducer == Reducer::WeightedExpSum);
  }

  /// Whether a value is known no later than `z`.
  bool is_early(ValueId id, ValueId z) const {
    return std::ranges::includes(reductions_under(z), reductions_under(id));
  }

  /// Whether a value of the row waits for the maximum of `z`, and for nothing else that `z` does
  /// not.
  bool follows_maximum(ValueId id, ValueId z) const {
    const std::set<ValueId> early = reductions_under(z);
    return !flow_.varies_in_row(id) && !is_early(id, z) &&
           std::ranges::all_of(reductions_under(id), [&](ValueId each) {
             return early.contains(each) || finds_maximum_of(each, z);
           });
  }

  /// The z of exp(z - s) or of exp(z - s - t).
  std::optional<ValueId> exponent_of(const Factor& factor) const {
    if (factor.op != Op::Mul || !is(factor.value, Op::Exp)) return std::nullopt;
    std::vector<ValueId> shifts;
    for (ValueId z = values_[factor.value].operands[0]; is(z, Op::Sub);) {
      shifts.push_back(values_[z].operands[1]);
      z = values_[z].operands[0];
      if (flow_.varies_in_row(z) &&
          std::ranges::all_of(shifts, [&](ValueId s) { return follows_maximum(s, z); }))
        return z;
    }
    return std::nullopt;
  }

  bool weigh(ValueId sum) {
    std::vector<Factor> factors;
    add_factors(values_[sum].operands[0], factors);
    const auto power =
        std::ranges::find_if(factors, [&](const Factor& f) { return exponent_of(f).has_value(); });
    if (power == factors.end()) return false;
    const ValueId exponential = power->value;
    const ValueId z = exponent_of(*power).value_or(0);
    factors.erase(power);
    if (factors.empty()) return false;  // The plain running maximum serves.
    const auto late = std::ranges::stable_partition(
        factors, [&](const Factor& factor) { return is_early(factor.value, z); });
    if (!std::ranges::all_of(late, [&](const Factor& f) { return follows_maximum(f.value, z); }))
      return false;

    const DType type = values_[sum].type;
    const ValueId weight = product(type, std::nullopt, {factors.begin(), late.begin()});
    const ValueId state = schedule_.reduce(Reducer::WeightedExpSum, {z, weight});
    const ValueId scaled = schedule_.compute(
        Op::Mul, type, {schedule_.field(state, 2), at(exponential, z, schedule_.field(state, 0))});
    replace(sum, zero_if_empty(schedule_, kernel_.swept.extent(), product(type, scaled, late)), z,
            state);
    return true;
  }

  /// exp(z - s) with `top` for z. The shifts stay as they are.
  ValueId at(ValueId id, ValueId z, ValueId top) {
    if (id == z) return top;
    Value step = values_[id];
    step.operands[0] = at(step.operands[0], z, top);
    return schedule_.values.add(std::move(step));
  }

  ValueId product(DType type, std::optional<ValueId> first, std::span<const Factor> factors) {
    const ValueId one = schedule_.constant(type, 1);
    for (const Factor& factor : factors) {
      first = !first && factor.op == Op::Mul
                  ? factor.value
                  : schedule_.compute(factor.op, type, {first.value_or(one), factor.value});
    }
    return first.value_or(one);
  }

  /// The new state also serves for the plain maximum and sum of exponentials.
  void replace(ValueId sum, ValueId result, ValueId z, ValueId state) {
    Rewriter weighed(schedule_, {});
    weighed.replace(schedule_.field(sum, 0), result);
    const auto from_state = [&](const Value& value) -> std::optional<ValueId> {
      const bool plain = value.reducer == Reducer::Max || value.reducer == Reducer::ExpSum;
      if (value.kind == Kind::Reduce && plain && value.level == Level::Row &&
          value.operands[0] == z)
        return state;
      return std::nullopt;
    };
    kernel_.stores = Rewriter(schedule_, {}, from_state).stores(weighed.stores(kernel_.stores));
  }

  Schedule& schedule_;
  const Interned<Value>& values_;
  Kernel& kernel_;
  Dataflow flow_;
};

/// Returns whether that saves the kernel a sweep, and else leaves it as it was.
bool weigh_all(Schedule& schedule, Kernel& kernel) {
  const size_t sweeps = Dataflow(schedule, kernel).sweeps().size();
  if (sweeps < 2) return false;
  Kernel weighed = kernel;
  while (Weigher(schedule, weighed).weigh_one()) {
  }
  if (Dataflow(schedule, weighed).sweeps().size() >= sweeps) return false;
  kernel = std::move(weighed);
  return true;
}

}  // namespace

void weigh_running_maximum(Schedule& schedule, Chooser& choose) {
  Schedule weighed = schedule;
  bool saves = false;
  for (Kernel& kernel : weighed.kernels) saves |= weigh_all(weighed, kernel);
  if (choose.new_flag("running_weights",
                      saves ? "" : "no weighted sum of exponentials costs a sweep"))
    schedule = std::move(weighed);
}

}  // namespace redtune
