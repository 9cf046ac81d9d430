#include "frontend/strict_json.h"

#include <iconv.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "frontend/job_limits.h"
#include "frontend/spelling.h"
#include "ir/error.h"

namespace redtune {
namespace {

/// Windows PowerShell redirects output to files in UTF-16.
std::string to_utf8(std::string_view text) {
  std::string source(text);
  if (!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF")) return source;
  std::string result(2 * text.size(), '\0');
  char* from = source.data();
  char* to = result.data();
  size_t unread = source.size();
  size_t room = result.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
  }
  if (unread != 0) throw InputError("cannot decode the file as UTF-16; save it as UTF-8");
  return result.substr(0, result.size() - room);
}

std::string excerpt(const Json& json) {
  constexpr size_t kLongest = 60;
  const std::string text = json.dump(-1, ' ', true);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

}  // namespace

Json parse_json(std::string_view text) {
  constexpr size_t kMaxKeys = 10'000;
  std::vector<std::set<std::string>> keys;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxNesting) throw InputError("the JSON is more than {} levels deep", kMaxNesting);
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event != Json::parse_event_t::key) return true;
    if (!keys.back().insert(parsed.get<std::string>()).second)
      throw InputError("the key {} appears twice in one object", excerpt(parsed));
    if (keys.back().size() > kMaxKeys)
      throw InputError("an object has more than {} keys", kMaxKeys);
    return true;
  };
  try {
    return Json::parse(to_utf8(text), watch, true, true);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw InputError("not valid JSON: {}", what.substr(what.find("] ") + 2, 300));
  }
}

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
  if (!json.is_number() || json.get<double>() != std::floor(json.get<double>())) {
    throw InputError("{} must be an integer, not {}", what, excerpt(json));
  }
  if (std::abs(json.get<double>()) > 0x1p62)
    throw InputError("{} is too large: {}", what, excerpt(json));
  return json.get<i64>();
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
