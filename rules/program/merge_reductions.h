#pragma once

#include "ir/schedule/schedule.h"

namespace redtune {

/// How many kernels are left if MergeReductions joins all that it can.
size_t fewest_kernels(const Schedule& schedule);

}  // namespace redtune
