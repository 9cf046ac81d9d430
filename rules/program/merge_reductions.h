#pragma once

#include "ir/schedule/schedule.h"

namespace redtune {

/// What is left if MergeReductions makes every join but the loose and the partial ones.
Schedule fully_merged(const Schedule& schedule);

}  // namespace redtune
