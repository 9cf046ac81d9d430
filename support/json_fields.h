// The members of JSON objects that redtune wrote, and that someone may have edited since.
// Each function throws an InputError that names the key, and shows what was found.
#pragma once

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
