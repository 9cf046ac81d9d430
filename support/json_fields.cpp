#include "support/json_fields.h"

#include "support/error.h"

namespace redtune {
namespace {

bool has_field(const Json& object, const std::string& key) {
  if (!object.is_object())
    throw InputError("{} should be an object with \"{}\"", excerpt(object), key);
  return object.contains(key);
}

const Json& field_of_kind(const Json& object, const std::string& key,
                          bool (Json::*is_of_kind)() const, std::string_view kind) {
  const Json& value = required_field(object, key);
  if (!(value.*is_of_kind)())
    throw InputError("\"{}\" must be {}, not {}", key, kind, excerpt(value));
  return value;
}

}  // namespace

const Json& required_field(const Json& object, const std::string& key) {
  if (!has_field(object, key)) throw InputError("\"{}\" is missing from {}", key, excerpt(object));
  return object[key];
}

std::string text_field(const Json& object, const std::string& key) {
  return field_of_kind(object, key, &Json::is_string, "a string");
}

double number_field(const Json& object, const std::string& key) {
  return field_of_kind(object, key, &Json::is_number, "a number");
}

const Json& list_field(const Json& object, const std::string& key) {
  return field_of_kind(object, key, &Json::is_array, "a list");
}

Json optional_list(const Json& object, const std::string& key) {
  if (!has_field(object, key) || object[key].is_null()) return Json::array();
  return list_field(object, key);
}

Json optional_object(const Json& object, const std::string& key) {
  if (!has_field(object, key) || object[key].is_null()) return Json::object();
  return field_of_kind(object, key, &Json::is_object, "an object");
}

std::string_view cause_of(const std::exception& error) {
  const std::string_view what = error.what();
  return what.starts_with("[json.exception") ? what.substr(what.find("] ") + 2) : what;
}

}  // namespace redtune
