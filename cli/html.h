// HTML that escapes every string put into it, so that no name or message can become markup.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace redtune {

class Html {
 public:
  Html() = default;

  /// The pattern is markup. Arguments that are strings are escaped, and those that are Html are
  /// not.
  template <size_t N, class... Args>
  explicit Html(const char (&pattern)[N], const Args&... args)
      : markup_(fmt::format(fmt::runtime(pattern), safe(args)...)) {}

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  const std::string& markup() const { return markup_; }

 private:
  template <class T>
  static auto safe(const T& value) {
    if constexpr (std::is_same_v<T, Html>) {
      return value.markup_;
    } else if constexpr (std::is_arithmetic_v<T>) {
      return value;
    } else {
      std::string escaped;
      for (const char c : std::string_view(value)) {
        const bool special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
        escaped += special ? fmt::format("&#{};", int{c}) : std::string(1, c);
      }
      return escaped;
    }
  }

  std::string markup_;
};

}  // namespace redtune
