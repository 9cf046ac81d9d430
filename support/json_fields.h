// The members of JSON objects that redtune wrote, and that someone may have edited since.
// Each function throws an InputError that names the key, and shows what was found.
#pragma once

#include <utility>

#include "support/error.h"
#include "support/json_text.h"

namespace redtune {

const Json& required_field(const Json& object, const std::string& key);
std::string text_field(const Json& object, const std::string& key);
double number_field(const Json& object, const std::string& key);
const Json& list_field(const Json& object, const std::string& key);

/// These two take a missing or null member for an empty one.
Json optional_list(const Json& object, const std::string& key);
Json optional_object(const Json& object, const std::string& key);

/// A value as an `Integer`, which it must fit exactly. `name` tells the error where it stands.
template <class Integer>
Integer as_whole(const Json& json, std::string_view name) {
  const std::optional<i64> number = whole_number(json);
  if (!number || !std::in_range<Integer>(*number))
    throw InputError("{} should be a whole number of at most {} bits, in {}", excerpt(json),
                     8 * sizeof(Integer), name);
  return static_cast<Integer>(*number);
}

/// An exception's message, without the tag that the JSON library puts in front of its own.
std::string_view cause_of(const std::exception& error);

/// Puts `place` in front of what `read` finds wrong.
template <class Read>
auto read_at(const std::string& place, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError("{}: {}", place, error.what());
  } catch (const Json::exception& error) {
    throw InputError("{}: {}", place, cause_of(error));
  }
}

}  // namespace redtune
