#pragma once

#include "ir/schedule.h"

namespace redtune {

/// A prediction of the schedule's time at its domain's typical point, in microseconds, from the
/// target's figures alone. It is meant for ranking.
double estimate_us(const Schedule& schedule);

}  // namespace redtune
