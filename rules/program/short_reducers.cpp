#include "rules/program/short_reducers.h"

#include <cfloat>

namespace redtune {
namespace {

class ReducerWriter {
 public:
  ReducerWriter(Schedule& schedule, const std::vector<ValueId>& elements)
      : schedule_(schedule),
        elements_(elements),
        type_(widened(schedule.values[elements[0]].type)) {}

  ValueId fold(Op op) { return fold(op, elements_); }

  /// Short chains, in which a product joins its addition, and then a tree.
  ValueId sum(std::span<const ValueId> terms) {
    constexpr size_t kLongestChain = 8;
    if (terms.size() > kLongestChain) {
      const ValueId left = sum(terms.first(terms.size() / 2));
      return compute(Op::Add, {left, sum(terms.subspan(terms.size() / 2))});
    }
    ValueId total = schedule_.constant(type_, 0);
    for (const ValueId id : terms) {
      const Value& term = schedule_.values[id];
      const bool fuses = term.computes(Op::Mul) && is_float(type_);
      total = fuses ? compute(Op::Fma, {term.operands[0], term.operands[1], total})
                    : compute(Op::Add, {total, id});
    }
    return total;
  }

  /// The first NaN, or else the first extreme.
  std::vector<ValueId> extreme_with_index(Op op, const std::vector<ValueId>& positions) {
    const ValueId best = fold(op);
    ValueId index = positions.back();
    for (size_t i = elements_.size() - 1; i-- > 0;) {
      const ValueId x = elements_[i];
      const ValueId wins = test(Op::Or, test(Op::Equal, x, best), test(Op::NotEqual, x, x));
      index =
          schedule_.compute(Op::Where, schedule_.values[index].type, {wins, positions[i], index});
    }
    return {best, index};
  }

  /// As in the prelude: about a sample, with differences that cannot overflow.
  std::vector<ValueId> moments() {
    constexpr double kShrink = 0x1p-10;
    const auto count = static_cast<double>(elements_.size());
    const ValueId offset = compute(Op::Mul, {elements_[0], real(-kShrink)});
    const ValueId shifted =
        sum(each([&](ValueId x) { return compute(Op::Fma, {x, real(kShrink), offset}); }));
    const ValueId mean = compute(Op::Fma, {shifted, real(1 / kShrink / count), elements_[0]});
    return {real(count), mean, sum(each([&](ValueId x) {
              const ValueId deviation = compute(Op::Sub, {x, mean});
              return compute(Op::Mul, {deviation, deviation});
            }))};
  }

  /// As in the prelude, an infinite maximum shifts by the nearest finite number.
  std::vector<ValueId> exp_sum() {
    const double largest = is_double(type_) ? DBL_MAX : FLT_MAX;
    const ValueId top = fold(Op::Maximum);
    const ValueId shift =
        compute(Op::Minimum, {compute(Op::Maximum, {top, real(-largest)}), real(largest)});
    return {top,
            sum(each([&](ValueId x) { return compute(Op::Exp, {compute(Op::Sub, {x, shift})}); }))};
  }

 private:
  ValueId compute(Op op, std::vector<ValueId> operands) {
    return schedule_.compute(op, type_, std::move(operands));
  }
  ValueId test(Op op, ValueId a, ValueId b) { return schedule_.compute(op, DType::Bool, {a, b}); }
  ValueId real(double number) {
    return schedule_.values.add(
        {.kind = Value::Kind::Constant, .type = type_, .literal = {.re = number}});
  }

  ValueId fold(Op op, std::span<const ValueId> values) {
    if (values.size() == 1) return values[0];
    const ValueId left = fold(op, values.first(values.size() / 2));
    return compute(op, {left, fold(op, values.subspan(values.size() / 2))});
  }

  template <class Map>
  std::vector<ValueId> each(Map map) {
    std::vector<ValueId> results;
    for (const ValueId x : elements_) results.push_back(map(x));
    return results;
  }

  Schedule& schedule_;
  const std::vector<ValueId>& elements_;
  DType type_;
};

}  // namespace

std::vector<ValueId> write_out(Schedule& schedule, Reducer reducer,
                               const std::vector<ValueId>& elements,
                               const std::vector<ValueId>& positions) {
  ReducerWriter writer(schedule, elements);
  switch (reducer) {
    case Reducer::Sum: return {writer.sum(elements)};
    case Reducer::Prod: return {writer.fold(Op::Mul)};
    case Reducer::Max: return {writer.fold(Op::Maximum)};
    case Reducer::Min: return {writer.fold(Op::Minimum)};
    case Reducer::ArgMax: return writer.extreme_with_index(Op::Maximum, positions);
    case Reducer::ArgMin: return writer.extreme_with_index(Op::Minimum, positions);
    case Reducer::Moments: return writer.moments();
    case Reducer::ExpSum: return writer.exp_sum();
    case Reducer::TopK:                   // Its state is no scalar.
    case Reducer::WeightedExpSum: break;  // A later rule makes it.
  }
  return {};
}

}  // namespace redtune
