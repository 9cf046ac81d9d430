#include "tools/staleness.h"

#include <algorithm>

#include "frontend/job.h"
#include "rules/space.h"

namespace redtune {
namespace {

/// Version 2 mended subnormal exponentials, variances, the means of integers, which now pass
/// through `f64`, and the order of the two zeros where no instruction gives it.
bool changed_in_version_2(const Value& value, const Target& target) {
  const auto is_reducer = [&](Reducer reducer) {
    return value.kind == Value::Kind::Reduce && value.reducer == reducer;
  };
  const bool orders = value.computes(Op::Maximum) || value.computes(Op::Minimum) ||
                      is_reducer(Reducer::Max) || is_reducer(Reducer::Min);
  if (value.type == DType::F64)
    return orders || value.computes(Op::Div) || is_reducer(Reducer::Moments);
  return value.type == DType::F32 && (value.computes(Op::Exp) || value.computes(Op::Exp2) ||
                                      is_reducer(Reducer::Moments) || (orders && target.arch < 80));
}

bool changed_in_version_2(const Schedule& schedule) {
  return std::ranges::any_of(schedule.kernels, [&](const Kernel& kernel) {
    return kernel.folding == Folding::Compensated ||
           std::ranges::any_of(schedule.values_of(kernel), [&](ValueId id) {
             return changed_in_version_2(schedule.values[id], *schedule.target);
           });
  });
}

}  // namespace

bool has_stale_arithmetic(const Table& table) {
  if (table.arithmetic >= kArithmeticVersion) return false;
  const Workload workload = parse_workload(table.workload, table.definition);
  return std::ranges::any_of(table.entries, [&](const Entry& entry) {
    const std::optional<Candidate> candidate =
        Space(workload, table.target, entry.domain).try_build(exactly(entry.config));
    return !candidate || changed_in_version_2(candidate->schedule);
  });
}

}  // namespace redtune
