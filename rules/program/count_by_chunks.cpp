// A running sum of terms that are never negative crosses a threshold once, as when a token is drawn
// by its cumulative probability. So the places below the threshold are those of whole chunks, which
// the chunks' sums tell, and some of the next chunk's.
#include <algorithm>

#include "ir/schedule/dataflow.h"
#include "rules/program/chunked_rows.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// sum(cumsum(term) < threshold), by its values.
struct ScanCount {
  ValueId scan = 0;
  ValueId below = 0;
  ValueId count = 0;
};

class CountFinder {
 public:
  CountFinder(const Schedule& schedule, const Kernel& kernel)
      : schedule_(schedule), values_(schedule.values), kernel_(kernel) {}

  /// It must be all that the kernel reduces, besides statistics.
  std::optional<ScanCount> find() const {
    std::vector<ValueId> others = schedule_.values_of(kernel_, Value::Kind::Reduce);
    std::erase_if(others, [&](ValueId id) { return is_statistic(schedule_, id); });
    if (others.size() != 2 || kernel_.ranking) return std::nullopt;
    const ValueId scan = others[0];
    const ValueId count = others[1];
    if (!sums(scan, Level::Element) || !is_float(values_[scan].type) || !sums(count, Level::Row) ||
        !is_exact(values_[count].type) || !is(operand(count), Op::Cast))
      return std::nullopt;
    const ValueId below = operand(operand(count));
    if (!is(below, Op::Less) && !is(below, Op::LessEqual)) return std::nullopt;
    const bool fits = values_[operand(below)].kind == Value::Kind::Field &&
                      operand(operand(below)) == scan &&
                      !Dataflow(schedule_, kernel_).varies_in_row(operand(below, 1)) &&
                      (is_magnitude(operand(scan)) || is_scaled_exponential(operand(scan)));
    return fits ? std::optional(ScanCount{scan, below, count}) : std::nullopt;
  }

 private:
  ValueId operand(ValueId id, size_t which = 0) const { return values_[id].operands[which]; }
  bool is(ValueId id, Op op) const { return values_[id].computes(op); }
  bool sums(ValueId id, Level level) const {
    return values_[id].reducer == Reducer::Sum && values_[id].level == level;
  }
  bool is_of_exp_sum(ValueId id, int field) const {
    return values_[id].kind == Value::Kind::Field && values_[id].field == field &&
           values_[operand(id)].reducer == Reducer::ExpSum;
  }

  /// Whether it waits for no reduction, and is never negative.
  bool is_magnitude(ValueId id) const {
    return wait_for_no_reduction(schedule_, {id}) &&
           (is(id, Op::Exp) || is(id, Op::Abs) || is(id, Op::Sigmoid) ||
            (is(id, Op::Mul) && operand(id) == operand(id, 1)));
  }

  /// Whether it follows from a sum of exponentials alone, and so is positive and finite, or NaN.
  bool is_normaliser(ValueId id) const {
    if (is(id, Op::Add))
      return is_normaliser(operand(id)) && is(operand(id, 1), Op::Sub) &&
             operand(operand(id, 1)) == operand(operand(id, 1), 1);
    if (is(id, Op::Mul) || is(id, Op::FastInverse) || is(id, Op::InverseScale))
      return std::ranges::all_of(values_[id].operands,
                                 [&](ValueId each) { return is_normaliser(each); });
    return is_of_exp_sum(id, 1);
  }

  /// Whether it is exp(z - max(z)), which normalisers may multiply or divide.
  bool is_scaled_exponential(ValueId id) const {
    if (is(id, Op::Mul) || is(id, Op::Div))
      return is_scaled_exponential(operand(id)) && is_normaliser(operand(id, 1));
    if (!is(id, Op::Exp) || !is(operand(id), Op::Sub)) return false;
    const ValueId top = operand(operand(id), 1);
    return is_of_exp_sum(top, 0) && operand(operand(top)) == operand(operand(id));
  }

  const Schedule& schedule_;
  const Interned<Value>& values_;
  const Kernel& kernel_;
};

/// The sum over a chunk of a term that CountFinder accepts.
ValueId chunk_sum(Schedule& schedule, ChunkedRows& rows, ValueId id) {
  if (wait_for_no_reduction(schedule, {id}))
    return rows.of_chunk(schedule.reduce(Reducer::Sum, {id}), 0);
  const Value term = schedule.values[id];
  const auto compute = [&](Op op, std::vector<ValueId> operands) {
    return schedule.compute(op, term.type, std::move(operands));
  };
  if (term.op != Op::Exp)
    return compute(term.op,
                   {chunk_sum(schedule, rows, term.operands[0]), rows.of_row(term.operands[1])});
  const ValueId top = schedule.values[term.operands[0]].operands[1];
  const ValueId state = schedule.values[top].operands[0];
  const ValueId shift = compute(Op::Sub, {rows.of_chunk(state, 0), rows.of_row(top)});
  return compute(Op::Mul, {rows.of_chunk(state, 1), compute(Op::Exp, {shift})});
}

std::vector<Kernel> count_in_chunks(Schedule& schedule, const Kernel& whole, i64 length) {
  using enum DType;
  const std::optional<ScanCount> match = CountFinder(schedule, whole).find();
  if (!match) return {whole};
  const ScanCount found = *match;
  const ValueId term = schedule.values[found.scan].operands[0];
  const Value below = schedule.values[found.below];
  const DType real = schedule.values[found.scan].type;
  const DType counter = schedule.values[found.count].type;
  const auto reduced = [&](Reducer reducer, ValueId element, Level level = Level::Row) {
    return schedule.field(schedule.reduce(reducer, {element}, level), 0);
  };
  ChunkedRows rows(schedule, whole, length);

  // The last chunk is never passed, so that there always is one to look into.
  rows.picker().scans = scans::InBlock{};
  const ValueId so_far = reduced(Reducer::Sum, chunk_sum(schedule, rows, term), Level::Element);
  const ValueId passed =
      schedule.compute(Op::And, Bool,
                       {schedule.compute(below.op, Bool, {so_far, rows.of_row(below.operands[1])}),
                        schedule.compute(Op::Less, Bool,
                                         {schedule.index(I64, rows.chunk().variable() + 1),
                                          schedule.index(I64, rows.chunk().extent)})});
  const Expr next = Expr::data(rows.handed_on(reduced(Reducer::Sum, schedule.cast(I32, passed))),
                               rows.chunk().extent);
  const ValueId before = rows.handed_on(
      reduced(Reducer::Max,
              schedule.compute(Op::Where, real, {passed, so_far, schedule.constant(real, 0)})));

  Rewriter in_next = rows.within(next);
  const ValueId running = schedule.field(found.scan, 0);
  const ValueId count = schedule.field(found.count, 0);
  in_next.replace(running, schedule.compute(Op::Add, real, {before, in_next.value(running)}));
  in_next.replace(count,
                  schedule.compute(Op::Add, counter,
                                   {schedule.index(counter, next * length), in_next.value(count)}));
  const Axis place = rows.place();
  return std::move(rows).finish({place}, in_next);
}

std::vector<i64> lengths_to_count_by(const Schedule& schedule, const Kernel& kernel) {
  constexpr i64 kFewestChunks = 16;
  const std::vector<i64> lengths = chunk_lengths(schedule, kernel, {16, 4096}, kFewestChunks);
  return !lengths.empty() && CountFinder(schedule, kernel).find() ? lengths : std::vector<i64>();
}

bool outgrows_a_block(const Schedule& schedule, const Kernel& kernel) {
  constexpr i64 kLongestInABlock = 1 << 14;
  return schedule.domain.usually(kernel.swept.extent()) > kLongestInABlock;
}

}  // namespace

void count_by_chunks(Schedule& schedule, Chooser& choose) {
  cut_into_chunks(schedule, choose,
                  {.flag = "count_chunks",
                   .objection = "nothing counts a rising scan over a row of many whole chunks",
                   .length_decision = "count_chunk_num",
                   .usual_length = 128,
                   .lengths = lengths_to_count_by,
                   .usually_pays = outgrows_a_block,
                   .cut = count_in_chunks});
}

}  // namespace redtune
