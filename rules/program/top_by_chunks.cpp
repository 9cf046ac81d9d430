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

bool pays_for_two_more_kernels(const Schedule& schedule, const Kernel& kernel) {
  constexpr i64 kFewestElements = 1 << 20;
  return schedule.domain.usually(kernel.kept.extent() * kernel.swept.extent()) >= kFewestElements;
}

}  // namespace

void top_by_chunks(Schedule& schedule, Chooser& choose) {
  cut_into_chunks(schedule, choose,
                  {.flag = "top_chunks",
                   .objection = "no top-k has a row of many whole chunks",
                   .length_decision = "chunk_num",
                   .usual_length = 64,
                   .lengths = lengths_to_rank_by,
                   .usually_pays = pays_for_two_more_kernels,
                   .cut = rank_in_chunks});
}

}  // namespace redtune
