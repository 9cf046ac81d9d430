#include "frontend/strict_json.h"

#include <algorithm>
#include <cmath>

#include "frontend/names.h"
#include "support/error.h"

namespace redtune {

void check_keys(const Json& json, const std::vector<std::string>& known, std::string_view what) {
  if (!json.is_object()) throw InputError("{} must be an object, not {}", what, excerpt(json));
  for (const auto& [key, value] : json.items()) {
    if (std::ranges::count(known, key) == 0)
      throw InputError("unknown key \"{}\" in {}{}", key, what, suggestion(key, known));
  }
}

const Json& member(const Json& object, const std::string& key, std::string_view what) {
  if (!object.contains(key)) throw InputError("{} needs \"{}\"", what, key);
  return object[key];
}

std::string as_text(const Json& json, std::string_view what) {
  if (!json.is_string()) throw InputError("{} must be a string, not {}", what, excerpt(json));
  return json;
}

i64 as_integer(const Json& json, std::string_view what) {
  if (json.is_number() && std::abs(json.get<double>()) > 0x1p62)
    throw InputError("{} is too large: {}", what, excerpt(json));
  if (const std::optional<i64> number = whole_number(json)) return *number;
  throw InputError("{} must be an integer, not {}", what, excerpt(json));
}

std::vector<std::string> as_texts(const Json& json, std::string_view what) {
  if (json.is_string()) return {json.get<std::string>()};
  if (!json.is_array())
    throw InputError("{} must be a list of strings, not {}", what, excerpt(json));
  std::vector<std::string> texts;
  for (const Json& item : json)
    texts.push_back(as_text(item, fmt::format("each item of {}", what)));
  return texts;
}

}  // namespace redtune
