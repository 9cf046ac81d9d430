#include "ir/schedule/stretches.h"

#include <algorithm>

namespace redtune {

std::optional<Stretch> stretch_of(const Schedule& schedule, const Kernel& kernel, BufferId buffer) {
  std::vector<Expr> offsets;
  for (const Store& store : kernel.stores) {
    if (store.buffer == buffer) offsets.push_back(store.index[0]);
  }
  for (const ValueId id : schedule.values_of(kernel, Value::Kind::Load)) {
    if (schedule.values[id].buffer == buffer) offsets.push_back(schedule.values[id].index[0]);
  }
  if (offsets.empty() || kernel.kept.axes.empty()) return std::nullopt;

  const Axis& outer = kernel.kept.axes.front();
  const Expr rows = product(std::span<const Expr>(kernel.kept.extents()).subspan(1));
  const Expr stride = stride_along(offsets.front(), outer.id).value_or(0);
  if (!rows.is_constant() || rows == 0 || !stride.is_constant()) return std::nullopt;
  const auto stays_within = [&](const Expr& offset) {
    const Range reach = bounds(offset - outer.variable() * stride, schedule.domain.bucket);
    return reach.low >= 0 && reach.high < stride.constant_term();
  };
  if (!std::ranges::all_of(offsets, stays_within)) return std::nullopt;
  return Stretch{rows.constant_term(), stride.constant_term(), outer.extent * stride};
}

std::optional<i64> elements_of_block(const Schedule& schedule, const Kernel& kernel,
                                     BufferId buffer) {
  if (kernel.kept.grid == 1) return schedule.domain.highest(schedule.buffers[buffer].elements);
  const std::optional<Stretch> stretch = stretch_of(schedule, kernel, buffer);
  if (!stretch || kernel.kept.span() % stretch->rows != 0) return std::nullopt;
  return kernel.kept.span() / stretch->rows * stretch->elements;
}

}  // namespace redtune
