// The prelude's names for the IR's constants, operations and reducers.
#pragma once

#include <string>
#include <vector>

#include "ir/schedule/schedule.h"

namespace redtune {

std::string spell_constant(const Value& constant);
std::string spell_operation(const Value& computation, const std::vector<std::string>& operands);

/// Such as `Sum<f32>`.
std::string spell_reducer(const Schedule& schedule, const Value& reduction);

}  // namespace redtune
