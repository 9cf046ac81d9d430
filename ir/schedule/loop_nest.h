// The loop nests that `explain` and the report show.
#pragma once

#include <string>

#include "ir/schedule/schedule.h"

namespace redtune {

/// The schedule as loops and assignments, for people and tests to read.
std::string print_loop_nest(const Schedule& schedule);
std::string print_loop_nest(const Schedule& schedule, const Kernel& kernel);

}  // namespace redtune
