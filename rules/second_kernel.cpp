#include "rules/second_kernel.h"

#include <algorithm>
#include <utility>

#include "ir/schedule/steps.h"
#include "rules/rewrite.h"

namespace redtune {
namespace {

/// A free name for a kernel that merges the partial results of `first`.
std::string name_after(const Schedule& schedule, const Kernel& first) {
  std::string name = first.name + "b";
  while (std::ranges::count(schedule.kernels, name, &Kernel::name) > 0) name += "b";
  return name;
}

}  // namespace

void merge_in_second_kernel(Schedule& schedule, size_t k, Level level, const Loop& results,
                            const Axis& part, const Expr& room) {
  Kernel& first = schedule.kernels[k];
  Kernel second{name_after(schedule, first), {results.axes}, {{part}}};

  // Neighbouring threads of the first kernel should write neighbouring states.
  const Expr position = position_in(results);
  const bool part_outer = level == Level::Column || (first.kept_fastest() && first.part());
  const Expr offset = part_outer ? part.variable() * results.extent() + position
                                 : position * part.extent + part.variable();

  pass_states(schedule, first, second, level, {room}, {offset});
  align_kernel(schedule, second);
  insert_kernel(schedule, k + 1, std::move(second));
}

void select_in_second_kernel(Schedule& schedule, size_t k, const Axis& part, const Expr& room,
                             i64 ranks) {
  Kernel& first = schedule.kernels[k];
  const Ranking wanted = first.list();
  const Axis rank = schedule.new_axis(ranks);
  const Axis candidate = schedule.new_axis(rank.extent);
  Kernel second{name_after(schedule, first), {first.kept.axes}, {{part, candidate}}};
  second.ranking = {wanted.rank, wanted.count};
  first.ranking = {rank, wanted.count, wanted.room};
  const ValueId list = list_of(schedule, first);
  const auto is_after_sweep = [](const Store& store) { return !is_in_sweep(store.level); };
  std::ranges::copy_if(first.stores, std::back_inserter(second.stores), is_after_sweep);
  std::erase_if(first.stores, is_after_sweep);

  const Expr row = position_in(first.kept);
  const Expr start = (row * part.extent + part.variable()) * rank.extent;
  std::vector<ValueId> entry;
  for (int field = 0; field < field_count(Reducer::TopK); ++field) {
    const ValueId own = schedule.ranked(list, field, rank.variable());
    const BufferId buffer = schedule.new_buffer(schedule.values[own].type, {room * rank.extent});
    first.stores.push_back({buffer, {start + rank.variable()}, own, Level::Rank});
    entry.push_back(schedule.load(buffer, {start + candidate.variable()}));
  }
  Rewriter merged(schedule, {});
  merged.replace(list, schedule.reduce(Reducer::TopK, std::move(entry)));
  second.stores = merged.stores(second.stores);
  align_kernel(schedule, second);
  insert_kernel(schedule, k + 1, std::move(second));
}

void pass_states(Schedule& schedule, Kernel& first, Kernel& second, Level level, const Shape& shape,
                 const Shape& index) {
  std::vector<Store> remaining;
  for (const Store& store : first.stores)
    (store.level == level ? second.stores : remaining).push_back(store);
  const auto through_memory = [&](const Value& value) -> std::optional<ValueId> {
    if (value.kind != Value::Kind::Reduce || value.level != level) return std::nullopt;
    std::vector<ValueId> state;
    for (int i = 0; i < field_count(value.reducer); ++i) {
      const ValueId field = schedule.field(schedule.values.add(value), i);
      const BufferId buffer = schedule.new_buffer(schedule.values[field].type, shape);
      remaining.push_back({buffer, index, field, level});
      state.push_back(schedule.load(buffer, index));
    }
    return schedule.reduce(value.reducer, std::move(state));
  };
  second.stores = Rewriter(schedule, {}, through_memory).stores(second.stores);
  for (Store& store : second.stores) store.level = Level::Row;
  first.stores = std::move(remaining);
}

}  // namespace redtune
