// Kernels whose rows are runs, as `offsets=` makes them.
//
// Such a kernel sweeps one axis, whose extent is only the usual length of a run. The true length is
// a value of the row, and every element goes through Op::InRun, which names it. No index mentions
// the axis directly: the position, which is the run's beginning plus the axis, counts as data.
#pragma once

#include "ir/schedule/dataflow.h"

namespace redtune {

struct Run {
  ValueId begin = 0;
  ValueId position = 0;
  ValueId length = 0;

  friend auto operator<=>(const Run&, const Run&) = default;
};

/// Makes `kernel` sweep a run that has about `usual` elements, and at most `longest`.
Run sweep_run(Schedule& schedule, Kernel& kernel, ValueId begin, ValueId length, const Expr& usual,
              const Expr& longest);

/// `element` as a reduction over the run takes it.
ValueId in_run(Schedule& schedule, ValueId element, const Run& run);

/// Those that `values` name. In a finished kernel, those of a sweep name one.
std::vector<Run> runs_among(const Schedule& schedule, const std::vector<ValueId>& values);
std::vector<Run> runs_of(const Schedule& schedule, const Kernel& kernel);

/// Whether some sweep of a kernel over runs would have to take two at once, or has none.
bool mixes_runs(const Schedule& schedule, const Dataflow& flow);
/// Whether its rows are runs, and it spreads no result over them.
inline bool only_reduces_runs(const Kernel& kernel) {
  return kernel.longest_run && !kernel.has_stores(Level::Element);
}
/// Whether a step along the kept `axis` leads to another run, and not to another column of this
/// one.
bool differs_along(const Schedule& schedule, const Run& run, const Axis& axis);

/// `offset` as it would be if every run began at 0, which shows its strides.
Expr along_run(const Schedule& schedule, const Kernel& kernel, const Expr& offset);

}  // namespace redtune
