// The names, ranges and promotion of the types that ir/vocabulary.h lists.
#pragma once

#include <optional>
#include <string_view>

#include "ir/traits.h"
#include "support/integers.h"

namespace redtune {

std::optional<DType> dtype_named(std::string_view name);

/// Whether release 1 has it, and so can read a file that names it.
inline bool is_in_version_1(DType type) {
  return type != DType::U16 && type != DType::U32 && type != DType::F8E8M0;
}

/// The values of an exact type.
Range range_of(DType type);

/// The type in which two tensors meet.
DType promote(DType a, DType b);

}  // namespace redtune
