// Why a schedule takes longer than the memory floor, in a few lines.
#pragma once

#include "ir/schedule/schedule.h"
#include "ir/stored/plan.h"

namespace redtune {

/// The kernels, the bytes that they move beside the least possible, the workspace, and the reason
/// for each kernel after the first. The figures are estimates at the domain's typical point.
std::string describe_traffic(const Schedule& schedule, const Plan& plan);

}  // namespace redtune
