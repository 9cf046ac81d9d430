// The best k of a row lie in the k chunks whose maxima are best, with ties going to the earlier.
// So one kernel streams the row for those maxima, one picks the chunks, and a third reads only
// them.
#include <algorithm>
#include <utility>

#include "ir/schedule/steps.h"
#include "rules/program/chunked_rows.h"
#include "rules/rules.h"

namespace redtune {
namespace {

std::vector<i64> lengths_to_rank_by(const Schedule& schedule, const Kernel& kernel) {
  constexpr i64 kChunksForARank = 8;  // With fewer, too much of the row would be read again.
  if (!kernel.ranking ||
      !std::ranges::all_of(schedule.values_of(kernel, Value::Kind::Reduce),
                           [&](ValueId id) { return is_statistic(schedule, id); }))
    return {};
  return chunk_lengths(schedule, kernel, {8, 512}, kChunksForARank * kernel.ranking->count);
}

Shape with(Shape shape, const Expr& last) {
  shape.push_back(last);
  return shape;
}

std::vector<Kernel> rank_in_chunks(Schedule& schedule, const Kernel& whole, i64 length) {
  const Value list = schedule.values[list_of(schedule, whole)];
  const i64 count = whole.list().count;
  const Shape row = whole.kept.variables();
  ChunkedRows rows(schedule, whole, length);

  const Axis rank = schedule.new_axis(count);
  const ValueId maximum = rows.of_chunk(schedule.reduce(Reducer::Max, {list.operands[0]}), 0);
  const ValueId number =
      schedule.index(schedule.values[list.operands[1]].type, rows.chunk().variable());
  const ValueId best = schedule.reduce(Reducer::TopK, {maximum, number});
  rows.picker().ranking = {rank, count};
  const auto picked = [&](int field, const Expr& at) {
    const ValueId own = schedule.ranked(best, field, rank.variable());
    const BufferId buffer =
        schedule.new_buffer(schedule.values[own].type, with(whole.kept.extents(), count));
    rows.picker().stores.push_back({buffer, with(row, rank.variable()), own, Level::Rank});
    return schedule.load(buffer, with(row, at));
  };

  Rewriter among_picks = rows.within(Expr::data(picked(1, rank.variable()), rows.chunk().extent));
  const std::vector<ValueId> entry = {among_picks.value(list.operands[0]),
                                      among_picks.value(list.operands[1]), picked(0, count - 1)};
  among_picks.replace(list_of(schedule, whole), schedule.reduce(Reducer::TopK, entry));
  const Axis place = rows.place();
  return std::move(rows).finish({rank, place}, among_picks);
}

}  // namespace

void top_by_chunks(Schedule& schedule, Chooser& choose) {
  constexpr i64 kUsualLength = 64;
  constexpr i64 kElementsWorthIt = 1 << 20;  // Fewer do not pay for two more kernels.
  const auto first = std::ranges::find_if(schedule.kernels, [&](const Kernel& kernel) {
    return !lengths_to_rank_by(schedule, kernel).empty();
  });
  const bool exists = first != schedule.kernels.end();
  const bool is_large =
      exists &&
      schedule.domain.usually(first->kept.extent() * first->swept.extent()) >= kElementsWorthIt;
  if (!choose.new_flag("top_chunks", exists ? "" : "no top-k has a row of many whole chunks",
                       is_large))
    return;
  const i64 length = choose.one_of("chunk_num", lengths_to_rank_by(schedule, *first), kUsualLength);
  expand_kernels(schedule, [&](const Kernel& kernel) {
    const bool fits = std::ranges::count(lengths_to_rank_by(schedule, kernel), length) > 0;
    return fits ? rank_in_chunks(schedule, kernel, length) : std::vector{kernel};
  });
}

}  // namespace redtune
