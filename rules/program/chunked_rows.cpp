#include "rules/program/chunked_rows.h"

#include <algorithm>

namespace redtune {

std::vector<i64> chunk_lengths(const Schedule& schedule, const Kernel& kernel, Range lengths,
                               i64 chunks) {
  const auto is_after_sweeps = [](const Store& store) {
    return store.level == Level::Row || store.level == Level::Rank;
  };
  if (kernel.swept.axes.size() != 1 || kernel.longest_run || kernel.group > 0 ||
      !std::ranges::all_of(kernel.stores, is_after_sweeps))
    return {};
  const Expr row = kernel.swept.extent();
  std::vector<i64> fitting = powers_of_two(lengths.low, lengths.high);
  std::erase_if(fitting, [&](i64 length) {
    return !schedule.domain.divides(length, row) || schedule.domain.lowest(row) < chunks * length;
  });
  return fitting;
}

bool wait_for_no_reduction(const Schedule& schedule, const std::vector<ValueId>& values) {
  return std::ranges::none_of(schedule.values.reachable(values), [&](ValueId id) {
    return schedule.values[id].kind == Value::Kind::Reduce;
  });
}

bool is_statistic(const Schedule& schedule, ValueId id) {
  const Value& value = schedule.values[id];
  return value.kind == Value::Kind::Reduce && value.level == Level::Row &&
         wait_for_no_reduction(schedule, value.operands);
}

void cut_into_chunks(Schedule& schedule, Chooser& choose, const ChunkRule& rule) {
  const auto first = std::ranges::find_if(schedule.kernels, [&](const Kernel& kernel) {
    return !rule.lengths(schedule, kernel).empty();
  });
  const bool exists = first != schedule.kernels.end();
  if (!choose.new_flag(rule.flag, exists ? "" : rule.objection,
                       exists && rule.usually_pays(schedule, *first)))
    return;
  const i64 length =
      choose.one_of(rule.length_decision, rule.lengths(schedule, *first), rule.usual_length);
  expand_kernels(schedule, [&](const Kernel& kernel) {
    const bool fits = std::ranges::count(rule.lengths(schedule, kernel), length) > 0;
    return fits ? rule.cut(schedule, kernel, length) : std::vector{kernel};
  });
}

ChunkedRows::ChunkedRows(Schedule& schedule, const Kernel& whole, i64 length)
    : schedule_(schedule),
      whole_(whole),
      chunk_(schedule.new_axis(floor_div(whole.swept.extent(), length))),
      place_(schedule.new_axis(length)),
      first_{whole.name, {whole.kept.axes}, {{place_}}},
      picker_{whole.name + "p", {whole.kept.axes}, {{chunk_}}} {
  first_.kept.axes.push_back(chunk_);
  picker_.role = Role::PickChunks;
  for (const ValueId id : schedule.values_of(whole, Value::Kind::Field)) {
    const ValueId statistic = schedule.values[id].operands[0];
    if (!is_statistic(schedule, statistic)) continue;
    const Reducer reducer = schedule.values[statistic].reducer;
    std::vector<ValueId> state;
    for (int field = 0; field < field_count(reducer); ++field)
      state.push_back(of_chunk(statistic, field));
    merged_[id] = schedule.field(schedule.reduce(reducer, state), schedule.values[id].field);
  }
}

Rewriter ChunkedRows::at_chunk(const Expr& number) {
  return {schedule_, {{whole_.swept.axes[0].id, number * place_.extent + place_.variable()}}};
}

ValueId ChunkedRows::through_memory(Kernel& kernel, ValueId value) {
  if (!loads_.contains(value)) {
    const BufferId buffer =
        schedule_.new_buffer(schedule_.values[value].type, kernel.kept.extents());
    kernel.stores.push_back({buffer, kernel.kept.variables(), value});
    loads_[value] = schedule_.load(buffer, kernel.kept.variables());
  }
  return loads_.at(value);
}

ValueId ChunkedRows::of_chunk(ValueId reduction, int field) {
  return through_memory(first_,
                        schedule_.field(at_chunk(chunk_.variable()).value(reduction), field));
}

ValueId ChunkedRows::of_row(ValueId id) {
  Rewriter merging(schedule_, {});
  for (const auto& [field, merged] : merged_) merging.replace(field, merged);
  return merging.value(id);
}

ValueId ChunkedRows::handed_on(ValueId picked) { return through_memory(picker_, picked); }

Rewriter ChunkedRows::within(const Expr& number) {
  Rewriter rewriter = at_chunk(number);
  for (const auto& [field, merged] : merged_) rewriter.replace(field, handed_on(merged));
  return rewriter;
}

std::vector<Kernel> ChunkedRows::finish(std::vector<Axis> swept, Rewriter& rewriter) && {
  Kernel last = whole_;
  last.name += "r";
  last.role = Role::SweepPicks;
  last.swept.axes = std::move(swept);
  last.gathers = Gathers::ByVector;
  last.stores = rewriter.stores(whole_.stores);
  return {std::move(first_), std::move(picker_), std::move(last)};
}

}  // namespace redtune
