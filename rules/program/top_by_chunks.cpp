// The best k of a row lie in the k chunks whose maxima are best, with ties going to the earlier.
// So one kernel streams the row for those maxima, one picks the chunks, and a third reads only
// them.
#include <algorithm>
#include <utility>

#include "ir/schedule/steps.h"
#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

constexpr i64 kShortestChunk = 8;
constexpr i64 kLongestChunk = 512;
/// With fewer chunks for each rank, too much of the row would be read again.
constexpr i64 kChunksForARank = 8;

std::vector<i64> chunk_lengths(const Schedule& schedule, const Kernel& kernel) {
  if (!kernel.ranking || kernel.swept.axes.size() != 1 || kernel.has_stores(Level::Element) ||
      schedule.values_of(kernel, Value::Kind::Reduce).size() != 1)
    return {};
  const Expr row = kernel.swept.extent();
  const i64 chunks = kChunksForARank * kernel.ranking->count;
  std::vector<i64> lengths = powers_of_two(kShortestChunk, kLongestChunk);
  std::erase_if(lengths, [&](i64 length) {
    return !schedule.domain.divides(length, row) || schedule.domain.lowest(row) < chunks * length;
  });
  return lengths;
}

Shape with(Shape shape, const Expr& last) {
  shape.push_back(last);
  return shape;
}

std::vector<Kernel> by_chunks(Schedule& schedule, const Kernel& whole, i64 length) {
  const Value list = schedule.values[list_of(schedule, whole)];
  const i64 count = whole.list().count;
  const Shape row = whole.kept.variables();
  const Axis chunk = schedule.new_axis(floor_div(whole.swept.extent(), length));
  const Axis place = schedule.new_axis(length);
  const auto in_chunk = [&](const Expr& number) {
    return Rewriter(schedule, {{whole.swept.axes[0].id, number * length + place.variable()}});
  };

  Kernel maxima{whole.name, {whole.kept.axes}, {{place}}};
  maxima.kept.axes.push_back(chunk);
  const ValueId key = in_chunk(chunk.variable()).value(list.operands[0]);
  const BufferId tops = schedule.new_buffer(list.type, maxima.kept.extents());
  maxima.stores = {
      {tops, maxima.kept.variables(), schedule.field(schedule.reduce(Reducer::Max, {key}), 0)}};

  const Axis rank = schedule.new_axis(count);
  const DType type = schedule.values[list.operands[1]].type;
  const ValueId best = schedule.reduce(Reducer::TopK, {schedule.load(tops, maxima.kept.variables()),
                                                       schedule.index(type, chunk.variable())});
  Kernel picker{whole.name + "p", {whole.kept.axes}, {{chunk}}};
  picker.role = Role::PickChunks;
  picker.ranking = {rank, count};
  const auto picked = [&](int field, const Expr& at) {
    const ValueId own = schedule.ranked(best, field, rank.variable());
    const BufferId buffer =
        schedule.new_buffer(schedule.values[own].type, with(whole.kept.extents(), count));
    picker.stores.push_back({buffer, with(row, rank.variable()), own, Level::Rank});
    return schedule.load(buffer, with(row, at));
  };

  Kernel last = whole;
  last.name += "r";
  last.role = Role::RankChunks;
  last.swept.axes = {rank, place};
  last.gathers = Gathers::ByVector;
  Rewriter among_picks = in_chunk(Expr::data(picked(1, rank.variable()), chunk.extent));
  const std::vector<ValueId> entry = {among_picks.value(list.operands[0]),
                                      among_picks.value(list.operands[1]), picked(0, count - 1)};
  among_picks.replace(list_of(schedule, whole), schedule.reduce(Reducer::TopK, entry));
  last.stores = among_picks.stores(whole.stores);
  return {std::move(maxima), std::move(picker), std::move(last)};
}

}  // namespace

void top_by_chunks(Schedule& schedule, Chooser& choose) {
  constexpr i64 kUsualLength = 64;
  constexpr i64 kElementsWorthIt = 1 << 20;  // Fewer do not pay for two more kernels.
  const auto first = std::ranges::find_if(schedule.kernels, [&](const Kernel& kernel) {
    return !chunk_lengths(schedule, kernel).empty();
  });
  const bool exists = first != schedule.kernels.end();
  const bool is_large =
      exists &&
      schedule.domain.usually(first->kept.extent() * first->swept.extent()) >= kElementsWorthIt;
  if (!choose.new_flag("top_chunks", exists ? "" : "no top-k has a row of many whole chunks",
                       is_large))
    return;
  const i64 length = choose.one_of("chunk_num", chunk_lengths(schedule, *first), kUsualLength);
  expand_kernels(schedule, [&](const Kernel& kernel) {
    const bool fits = std::ranges::count(chunk_lengths(schedule, kernel), length) > 0;
    return fits ? by_chunks(schedule, kernel, length) : std::vector{kernel};
  });
}

}  // namespace redtune
