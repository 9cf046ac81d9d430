// Reading JSON that people wrote. Every error says what was expected, and where.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/json.h"

namespace redtune {

/// Accepts comments, a byte-order mark and UTF-16. Refuses duplicate keys and deep nesting.
Json parse_json(std::string_view text);

/// Refuses anything but an object with keys among `known`.
void check_keys(const Json& json, const std::vector<std::string>& known, std::string_view what);

const Json& member(const Json& object, const std::string& key, std::string_view what);
std::string as_text(const Json& json, std::string_view what);
/// Also takes a float with a whole value, such as `1e6`.
i64 as_integer(const Json& json, std::string_view what);
/// A list of strings; a lone string is a list of one.
std::vector<std::string> as_texts(const Json& json, std::string_view what);

}  // namespace redtune
