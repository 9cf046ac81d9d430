// JSON text from outside: job files, tables, shapes, trials, models and targets.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "support/integers.h"

namespace redtune {

using Json = nlohmann::ordered_json;

/// Accepts comments, a byte-order mark and UTF-16. Refuses duplicate keys, and nesting that would
/// overflow the stack later. Its time and memory follow the text's length. Throws InputError.
Json parse_json(std::string_view text);

/// The start of a value's text, for an error.
std::string excerpt(const Json& json);

/// Also takes a float with a whole value, such as `1e6`. Nothing where the library would cut a
/// fraction off, or wrap what is too large.
std::optional<i64> whole_number(const Json& json);

inline Json number_or_null(const std::optional<double>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace redtune
