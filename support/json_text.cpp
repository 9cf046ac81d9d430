#include "support/json_text.h"

#include <iconv.h>

#include <cmath>
#include <set>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/json_fields.h"

namespace redtune {
namespace {

constexpr size_t kMaxJsonDepth = 200;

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

/// Makes a document of the parser's events. The library's own builders take quadratic time: they
/// scan an ordered object for each new key, and copy its members whenever it grows.
class DocumentBuilder final : public Json::json_sax_t {
 public:
  Json take() { return std::move(open_.front().values.front()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& value) override { return add(std::move(value)); }

  bool start_array(size_t /*count*/) override { return open(); }
  bool end_array() override { return add(close().values); }

  bool start_object(size_t /*count*/) override { return open(); }
  bool key(std::string& name) override {
    const auto [place, fresh] = open_.back().names.insert(name);
    if (!fresh) throw InputError("the key {} appears twice in one object", excerpt(name));
    open_.back().keys.push_back(place);
    return true;
  }
  bool end_object() override {
    Level level = close();
    Json::object_t object;
    object.reserve(level.keys.size());
    for (size_t i = 0; i < level.keys.size(); ++i)
      object.emplace_back(*level.keys[i], std::move(level.values[i]));
    return add(std::move(object));
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    throw InputError("not valid JSON: {}", cause_of(error).substr(0, 300));
  }

 private:
  struct Level {
    std::set<std::string> names;
    std::vector<std::set<std::string>::const_iterator> keys;  ///< In the order of `values`.
    Json::array_t values;
  };

  bool add(Json value) {
    open_.back().values.push_back(std::move(value));
    return true;
  }
  bool open() {
    if (open_.size() > kMaxJsonDepth + 1)
      throw InputError("the JSON is more than {} levels deep", kMaxJsonDepth);
    open_.emplace_back();
    return true;
  }
  Level close() {
    Level level = std::move(open_.back());
    open_.pop_back();
    return level;
  }

  std::vector<Level> open_ = {Level()};  ///< The first holds the whole document.
};

}  // namespace

Json parse_json(std::string_view text) {
  constexpr bool kStrict = true;
  constexpr bool kIgnoreComments = true;
  DocumentBuilder builder;
  Json::sax_parse(to_utf8(text), &builder, Json::input_format_t::json, kStrict, kIgnoreComments);
  return builder.take();
}

std::string excerpt(const Json& json) {
  constexpr size_t kLongest = 60;
  const std::string text = json.dump(-1, ' ', true);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

std::optional<i64> whole_number(const Json& json) {
  if (!json.is_number()) return std::nullopt;
  const double real = json.get<double>();
  const bool fits =
      json.is_number_unsigned()
          ? std::in_range<i64>(json.get<u64>())
          : json.is_number_integer() || (real == std::floor(real) && std::abs(real) < 0x1p63);
  return fits ? std::optional(json.get<i64>()) : std::nullopt;
}

}  // namespace redtune
