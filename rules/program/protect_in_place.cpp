#include <algorithm>

#include "ir/schedule/dataflow.h"
#include "rules/program/in_place.h"
#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

using Kind = Value::Kind;

std::vector<ValueId> loads_of(const Schedule& schedule, const Kernel& kernel, BufferId input) {
  std::vector<ValueId> loads = schedule.values_of(kernel, Kind::Load);
  std::erase_if(loads, [&](ValueId id) { return schedule.values[id].buffer != input; });
  return loads;
}

bool is_read_at(const Schedule& schedule, ValueId id, const Store& store) {
  const Value& load = schedule.values[id];
  return schedule.offset(load.buffer, load.index) == schedule.offset(store.buffer, store.index);
}

/// As replaces_own_elements, for the result of a row or a column, such as a running mean. Other
/// threads may load it too, but must have no use for it.
bool is_own_result(const Schedule& schedule, const Kernel& kernel, const Store& store,
                   BufferId input) {
  if (is_in_sweep(store.level)) return false;
  std::vector<ValueId> others = schedule.values_of(kernel, Kind::Reduce);
  for (const Store& other : kernel.stores) {
    if (other.level != store.level) others.push_back(other.value);
  }
  others = schedule.values.reachable(others);
  return std::ranges::all_of(loads_of(schedule, kernel, input), [&](ValueId id) {
    return is_read_at(schedule, id, store) && std::ranges::count(others, id) == 0;
  });
}

/// Where a kernel that replaces its rows also picks single elements of them, such as a target's
/// logit: a small kernel that picks those first. `kernel` then reads that one's results.
std::optional<Kernel> pick_first(Schedule& schedule, Kernel& kernel, const Store& store,
                                 BufferId input) {
  if (store.level != Level::Element || kernel.ranking) return std::nullopt;
  const Dataflow flow(schedule, kernel);
  std::vector<ValueId> picks = loads_of(schedule, kernel, input);
  std::erase_if(picks, [&](ValueId id) { return is_read_at(schedule, id, store); });
  if (std::ranges::any_of(schedule.values.reachable(picks), [&](ValueId id) {
        return flow.varies_in_row(id) || schedule.values[id].kind == Kind::Reduce;
      }))
    return std::nullopt;
  Kernel picker{"", {kernel.kept.axes}};
  Rewriter reader(schedule, {});
  const Shape row = kernel.kept.variables();
  for (const ValueId id : picks) {
    const BufferId picked =
        schedule.new_buffer(schedule.buffers[input].type, kernel.kept.extents());
    picker.stores.push_back({picked, row, id});
    reader.replace(id, schedule.load(picked, row));
  }
  kernel.stores = reader.stores(kernel.stores);
  return picker;
}

Kernel copy_kernel(Schedule& schedule, BufferId from, BufferId to, size_t number) {
  Kernel copy{fmt::format("k{}", number)};
  Shape at;
  for (const Expr& extent : schedule.argument(to)->shape)
    at.push_back(extend_loop(schedule, copy.kept, extent));
  copy.stores.push_back({to, at, schedule.load(from, at)});
  return copy;
}

/// Returns how many copies it had to add. Unless `sparing`, only an element's own thread counts.
size_t protect(Schedule& schedule, bool sparing) {
  std::vector<Kernel> copies;
  const auto next_number = [&] { return schedule.kernels.size() + copies.size(); };
  for (size_t k = 0; k < schedule.kernels.size(); ++k) {
    for (size_t s = 0; s < schedule.kernels[k].stores.size(); ++s) {
      Kernel& kernel = schedule.kernels[k];
      const Store store = kernel.stores[s];
      if (!schedule.is_in_place(store.buffer)) continue;
      const Argument& output = *schedule.argument(store.buffer);
      const BufferId input = output.in_place_of;
      if (!is_read_after(schedule, k, input)) {
        if (replaces_own_elements(schedule, kernel, store) ||
            (sparing && is_own_result(schedule, kernel, store, input)))
          continue;
        if (std::optional<Kernel> picker =
                sparing ? pick_first(schedule, kernel, store, input) : std::nullopt) {
          picker->name = fmt::format("k{}", next_number());
          insert_kernel(schedule, k++, *std::move(picker));
          continue;
        }
      }
      kernel.stores[s].buffer = schedule.new_buffer(output.type, output.shape);
      copies.push_back(copy_kernel(schedule, kernel.stores[s].buffer, store.buffer, next_number()));
    }
  }
  schedule.kernels.insert(schedule.kernels.end(), copies.begin(), copies.end());
  return copies.size();
}

}  // namespace

bool is_read_after(const Schedule& schedule, size_t k, BufferId input) {
  return std::ranges::any_of(std::span(schedule.kernels).subspan(k + 1),
                             [&](const Kernel& later) { return reads(schedule, later, input); });
}

bool replaces_own_elements(const Schedule& schedule, const Kernel& kernel, const Store& store) {
  const bool each =
      store.level == Level::Element || schedule.values_of(kernel, Kind::Reduce).empty();
  const auto is_own = [&](ValueId load) {
    return each && std::ranges::any_of(kernel.stores, [&](const Store& own) {
             return own.buffer == store.buffer && is_read_at(schedule, load, own);
           });
  };
  return std::ranges::all_of(
      loads_of(schedule, kernel, schedule.argument(store.buffer)->in_place_of), is_own);
}

void protect_in_place(Schedule& schedule, Chooser& choose) {
  Schedule spared = schedule;
  const bool saves = protect(spared, true) < protect(schedule, false);
  if (choose.new_flag("spare_copies", saves ? "" : "no copy into place can be spared"))
    schedule = std::move(spared);
}

}  // namespace redtune
