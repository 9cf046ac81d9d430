// The names that jobs use for types, and hints for names that are misspelled.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/dtype.h"

namespace redtune {

/// `; did you mean "axis"?` if one of `known` is close to `word`, else nothing.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

/// Whether `word` is one of `words`, which blanks separate.
bool has_word(std::string_view words, std::string_view word);

/// A type by its own name or by NumPy's or PyTorch's, in any letter case.
std::optional<DType> dtype_spelled(std::string_view name);

std::vector<std::string> dtype_names();

}  // namespace redtune
