// The figures that `finfo` and `iinfo` give for each type.
#pragma once

#include <string>

#include "frontend/arithmetic.h"

namespace redtune {

/// A member of `finfo(type)` or `iinfo(type)`, such as `max` or `eps`.
Operand limit_of(DType type, const std::string& member);

}  // namespace redtune
