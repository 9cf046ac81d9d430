// Integer arithmetic on positions that come from offsets.
#pragma once

#include <functional>

#include "ir/schedule/schedule.h"

namespace redtune {

class RunArithmetic {
 public:
  RunArithmetic(Schedule& schedule, DType type) : schedule_(schedule), type_(type) {}
  /// With a type that holds a few times `most`.
  RunArithmetic(Schedule& schedule, const Expr& most)
      : RunArithmetic(schedule,
                      schedule.domain.highest(most) < kMaxI32 / 4 ? DType::I32 : DType::I64) {}

  ValueId index(const Expr& e) { return schedule_.index(type_, e); }
  ValueId cast(ValueId x) { return schedule_.cast(type_, x); }
  ValueId apply(Op op, ValueId a, ValueId b) { return schedule_.compute(op, type_, {a, b}); }
  ValueId test(Op op, ValueId a, ValueId b) { return schedule_.compute(op, DType::Bool, {a, b}); }
  /// 0 if `end` comes first.
  ValueId distance(ValueId begin, ValueId end) {
    return apply(Op::Maximum, apply(Op::Sub, end, begin), index(0));
  }

  /// How many of `count` rising values are below `limit`, by an unrolled binary search. Whatever
  /// the values, it reads none past the last.
  ValueId count_below(const Expr& count, const std::function<ValueId(const Expr&)>& value_at,
                      ValueId limit) {
    ValueId found = index(0);
    for (i64 step = floor_power_of_two(schedule_.domain.highest(count)); step > 0; step /= 2) {
      const ValueId more = apply(Op::Minimum, apply(Op::Add, found, index(step)), index(count));
      const ValueId last = value_at(Expr::data(apply(Op::Sub, more, index(1)), count));
      found = schedule_.compute(
          Op::Where, type_,
          {test(Op::Less, last, schedule_.cast(schedule_.values[last].type, limit)), more, found});
    }
    return found;
  }

 private:
  Schedule& schedule_;
  DType type_;
};

}  // namespace redtune
