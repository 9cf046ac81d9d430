#pragma once

#include <optional>
#include <string_view>

#include "ir/traits.h"
#include "support/integers.h"

namespace redtune {

std::optional<DType> dtype_named(std::string_view name);

/// The values of an exact type.
Range range_of(DType type);

/// The type in which two tensors meet.
DType promote(DType a, DType b);

}  // namespace redtune
