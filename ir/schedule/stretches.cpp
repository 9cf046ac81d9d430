#include "ir/schedule/stretches.h"

#include <algorithm>

#include "ir/schedule/resources.h"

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

JointLayout joint_layout(const Schedule& schedule, std::span<const Kernel> kernels) {
  constexpr i64 kMostBytes = 32 << 10;  // Every target has that, with room for a second block.
  JointLayout layout;
  for (const Kernel& kernel : kernels) {
    const Expr own = shared_layout(lower_kernel(schedule, kernel)).bytes;
    layout.bytes = std::max(layout.bytes, round_up(schedule.domain.highest(own), kVectorBytes));
  }
  const std::span<const Kernel> later(&kernels.back() + 1, &schedule.kernels.back() + 1);
  for (const Kernel& kernel : kernels) {
    for (const Store& store : kernel.stores) {
      const auto reads_it = [&](const Kernel& each) { return reads(schedule, each, store.buffer); };
      if (schedule.argument(store.buffer) != nullptr || std::ranges::any_of(later, reads_it))
        continue;
      const i64 size = size_of(schedule.buffers[store.buffer].type);
      const std::optional<i64> elements = elements_of_block(schedule, kernel, store.buffer);
      if (!elements || layout.temporaries.contains(store.buffer) ||
          *elements > (kMostBytes - layout.bytes) / size)
        continue;
      layout.temporaries[store.buffer] = {layout.bytes, *elements};
      // A stretch may begin anywhere in a vector.
      layout.bytes += round_up(*elements * size, kVectorBytes) + kVectorBytes;
    }
  }
  return layout;
}

}  // namespace redtune
