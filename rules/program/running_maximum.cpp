#include "rules/program/running_maximum.h"

#include <set>

#include "ir/schedule/runs.h"
#include "rules/rewrite.h"

namespace redtune {
namespace {

using Kind = Value::Kind;

class RunningMaximum {
 public:
  explicit RunningMaximum(Schedule& schedule) : schedule_(schedule), values_(schedule.values) {}

  bool apply(Kernel& kernel) {
    longest_ = kernel.longest_run.value_or(kernel.swept.extent());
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
  static bool is(const Value& value, Reducer reducer) {
    return value.kind == Kind::Reduce && value.reducer == reducer && value.level == Level::Row;
  }
  const Value& first(const Value& value) const { return values_[value.operands[0]]; }

  /// What a reduction takes, without the mark of its run.
  ValueId term_of(const Value& reduction) const {
    return (first(reduction).computes(Op::InRun) ? first(reduction) : reduction).operands[0];
  }

  std::optional<ValueId> shifted_operand(const Value& sum) const {
    if (!is(sum, Reducer::Sum)) return std::nullopt;
    const Value& term = values_[term_of(sum)];
    if (!term.computes(Op::Exp) || !first(term).computes(Op::Sub)) return std::nullopt;
    const Value& shift = values_[first(term).operands[1]];
    const bool by_maximum = shift.kind == Kind::Field && shift.field == 0 &&
                            (is(first(shift), Reducer::Max) || is(first(shift), Reducer::ExpSum));
    return by_maximum && term_of(first(shift)) == first(term).operands[0]
               ? std::optional(first(shift).operands[0])
               : std::nullopt;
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
    const std::vector<Run> run = runs_among(schedule_, {*z});
    return zero_if_empty(schedule_,
                         run.empty() ? longest_ : Expr::data(run[0].length, longest_ + 1), sum);
  }

  std::optional<ValueId> replace_maximum(const Value& maximum) {
    if (!is(maximum, Reducer::Max) || !operands_.contains(maximum.operands[0])) return std::nullopt;
    return schedule_.reduce(Reducer::ExpSum, maximum.operands);
  }

  Schedule& schedule_;
  const Interned<Value>& values_;
  Expr longest_;
  std::set<ValueId> operands_;
};

}  // namespace

ValueId zero_if_empty(Schedule& schedule, const Expr& length, ValueId sum) {
  if (schedule.domain.lowest(length) > 0) return sum;
  const DType type = schedule.values[sum].type;
  return schedule.compute(Op::Where, type,
                          {schedule.cast(DType::Bool, schedule.index(DType::I64, length)), sum,
                           schedule.constant(type, 0)});
}

bool use_running_maximum(Schedule& schedule, Kernel& kernel) {
  return RunningMaximum(schedule).apply(kernel);
}

}  // namespace redtune
