#include <algorithm>

#include "ir/schedule/access.h"
#include "rules/rewrite.h"
#include "rules/rules.h"
#include "rules/second_kernel.h"

namespace redtune {
namespace {

constexpr i64 kLongestDeferred = 1024;

std::string objection_to_deferring(const Schedule& schedule, const Kernel& kernel) {
  if (kernel.swept.axes.size() < 2 || kernel.kept.axes.empty() || kernel.kept_fastest())
    return "the kept axes do not lie between reduced ones";
  if (Dataflow(schedule, kernel).sweeps().size() != 1 || kernel.group > 0 ||
      !kernel.has_plain_sweeps() || std::ranges::any_of(kernel.stores, [](const Store& store) {
        return store.level != Level::Row;
      })) {
    return "the kernel does more than reduce";
  }
  const Expr inner = kernel.swept.axes.back().extent;
  if (!inner.is_constant() || !Range{2, kLongestDeferred}.contains(inner.constant_term()))
    return "the innermost axis is not short";
  const Expr offset = main_stream(schedule, kernel).value_or(Address{}).offset;
  return stride_along(offset, kernel.kept.axes.back().id) == inner
             ? ""
             : "the innermost axis does not continue a kept one";
}

}  // namespace

void defer_inner_axis(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  const std::string against = objection_to_deferring(schedule, kernel);
  const bool odd = against.empty() &&
                   !schedule.domain.divides(4, kernel.swept.axes.back().extent) &&
                   !schedule.domain.general;
  if (!choose.flag("defer_inner", odd, against)) return;
  const Loop results = kernel.kept;
  const Axis inner = kernel.swept.axes.back();
  kernel.swept.axes.pop_back();
  kernel.kept.axes.push_back(inner);
  merge_in_second_kernel(schedule, k, Level::Row, results, inner, kernel.kept.extent());
  align_kernel(schedule, schedule.kernels[k]);
}

}  // namespace redtune
