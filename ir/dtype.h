#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ir/vocabulary.h"
#include "support/integers.h"

namespace redtune {

std::span<const DType> all_dtypes();
std::string_view name_of(DType type);
std::optional<DType> dtype_named(std::string_view name);
int size_of(DType type);

/// The values of an exact type.
Range range_of(DType type);

/// The type in which two tensors meet.
DType promote(DType a, DType b);

}  // namespace redtune
