// Reading the values of JSON that people wrote. Every error says what was expected, and where.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/json_text.h"

namespace redtune {

/// Refuses anything but an object with keys among `known`.
void check_keys(const Json& json, const std::vector<std::string>& known, std::string_view what);

const Json& member(const Json& object, const std::string& key, std::string_view what);
std::string as_text(const Json& json, std::string_view what);
i64 as_integer(const Json& json, std::string_view what);
/// A list of strings; a lone string is a list of one.
std::vector<std::string> as_texts(const Json& json, std::string_view what);

}  // namespace redtune
