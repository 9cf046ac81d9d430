// A kernel may replace elements by their neighbours along a short axis, as a rotation of pairs or a
// shift of a window does. If one thread takes that whole axis, it reads all that it overwrites, and
// the output needs no copy into place.
#include <algorithm>

#include "rules/program/in_place.h"
#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// The kernel's code and its loads in flight grow by this factor.
constexpr i64 kLongestAxisInPlace = 8;

bool needs_no_copy(const Schedule& schedule, size_t k, const Kernel& kernel) {
  return std::ranges::all_of(kernel.stores, [&](const Store& store) {
    return !schedule.is_in_place(store.buffer) ||
           (!is_read_after(schedule, k, schedule.argument(store.buffer)->in_place_of) &&
            replaces_own_elements(schedule, kernel, store));
  });
}

/// The terms of other reductions could not be put together before they are reduced.
bool only_sums_rows(const Schedule& schedule, const Kernel& kernel) {
  return kernel.has_plain_sweeps() &&
         std::ranges::all_of(schedule.values_of(kernel, Value::Kind::Reduce), [&](ValueId id) {
           return schedule.values[id].reducer == Reducer::Sum &&
                  schedule.values[id].level == Level::Row;
         });
}

/// Each sum takes the terms of all `positions` at once. With no axis left, that is the whole sum.
void join_terms(Schedule& schedule, const Kernel& kernel, std::span<Rewriter> positions) {
  for (const ValueId id : schedule.values_of(kernel, Value::Kind::Field)) {
    const Value sum = schedule.values[schedule.values[id].operands[0]];
    ValueId total = positions[0].value(sum.operands[0]);
    for (Rewriter& position : positions.subspan(1))
      total = schedule.compute(Op::Add, sum.type, {total, position.value(sum.operands[0])});
    if (kernel.swept.axes.size() > 1)
      total = schedule.field(schedule.reduce(Reducer::Sum, {total}), 0);
    for (Rewriter& position : positions) position.replace(id, total);
  }
}

Kernel without_axis(Schedule& schedule, const Kernel& kernel, const Axis& axis) {
  std::vector<Rewriter> positions;
  for (i64 at = 0; at < axis.extent.constant_term(); ++at)
    positions.emplace_back(schedule, std::map<int, Expr>{{axis.id, at}});
  join_terms(schedule, kernel, positions);

  Kernel unrolled = kernel;
  for (Loop* loop : {&unrolled.kept, &unrolled.swept})
    std::erase_if(loop->axes, [&](const Axis& each) { return each.id == axis.id; });
  unrolled.stores.clear();
  for (const Store& store : kernel.stores) {
    const bool moves =
        std::ranges::any_of(store.index, [&](const Expr& e) { return uses_axis(e, axis.id); });
    for (Rewriter& position : std::span(positions).first(moves ? positions.size() : 1)) {
      Store& own = unrolled.stores.emplace_back(position.stores({store})[0]);
      if (unrolled.swept.axes.empty()) own.level = Level::Row;
    }
  }
  return unrolled;
}

/// Returns whether kernel `k` needed a copy, and now needs none.
bool spare_a_copy(Schedule& schedule, size_t k) {
  const Kernel kernel = schedule.kernels[k];
  if (needs_no_copy(schedule, k, kernel) || !only_sums_rows(schedule, kernel)) return false;
  const bool reduces = !schedule.values_of(kernel, Value::Kind::Reduce).empty();
  for (const Axis& axis : (reduces ? kernel.swept : kernel.kept).axes) {
    if (!axis.extent.is_constant() ||
        !Range{2, kLongestAxisInPlace}.contains(axis.extent.constant_term()))
      continue;
    Kernel unrolled = without_axis(schedule, kernel, axis);
    if (!needs_no_copy(schedule, k, unrolled)) continue;
    schedule.kernels[k] = std::move(unrolled);
    return true;
  }
  return false;
}

}  // namespace

void unroll_in_place(Schedule& schedule, Chooser& choose) {
  Schedule unrolled = schedule;
  bool spares = false;
  for (size_t k = 0; k < unrolled.kernels.size(); ++k) spares |= spare_a_copy(unrolled, k);
  if (choose.new_flag("unroll_in_place",
                      spares ? "" : "no short axis is in the way of a write in place"))
    schedule = std::move(unrolled);
}

}  // namespace redtune
