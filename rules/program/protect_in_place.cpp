#include <algorithm>

#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// Safe if no later kernel reads the input, and this one reads each element only in the thread
/// that then replaces it.
bool is_safe(const Schedule& schedule, size_t k, const Store& store, BufferId input) {
  const Kernel& kernel = schedule.kernels[k];
  const bool pointwise = schedule.values_of(kernel, Value::Kind::Reduce).empty();
  const Expr written = schedule.offset(store.buffer, store.index);
  for (const ValueId id : schedule.values_of(kernel, Value::Kind::Load)) {
    const Value& load = schedule.values[id];
    if (load.buffer != input) continue;
    if ((store.level != Level::Element && !pointwise) ||
        schedule.offset(input, load.index) != written)
      return false;
  }
  return std::ranges::none_of(std::span(schedule.kernels).subspan(k + 1),
                              [&](const Kernel& later) { return reads(schedule, later, input); });
}

Kernel copy_kernel(Schedule& schedule, BufferId from, BufferId to, size_t number) {
  Kernel copy{fmt::format("k{}", number)};
  Shape at;
  for (const Expr& extent : schedule.argument(to)->shape) {
    at.push_back(extent == 1 ? 0
                             : copy.kept.axes.emplace_back(schedule.new_axis(extent)).variable());
  }
  copy.stores.push_back({to, at, schedule.load(from, at)});
  return copy;
}

}  // namespace

void protect_in_place(Schedule& schedule, Chooser& /*choose*/) {
  std::vector<Kernel> copies;
  for (size_t k = 0; k < schedule.kernels.size(); ++k) {
    for (Store& store : schedule.kernels[k].stores) {
      const Argument* output = schedule.argument(store.buffer);
      if (output == nullptr || output->in_place_of < 0 ||
          is_safe(schedule, k, store, output->in_place_of))
        continue;
      const BufferId temporary = schedule.new_buffer(output->type, output->shape);
      copies.push_back(
          copy_kernel(schedule, temporary, store.buffer, schedule.kernels.size() + copies.size()));
      store.buffer = temporary;
    }
  }
  schedule.kernels.insert(schedule.kernels.end(), copies.begin(), copies.end());
}

}  // namespace redtune
