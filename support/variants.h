// Shorter ways to ask what a std::variant holds.
#pragma once

#include <variant>

namespace redtune {

template <class Alternative, class... All>
bool holds(const std::variant<All...>& value) {
  return std::holds_alternative<Alternative>(value);
}

/// Calls the one of `cases` that takes what `value` holds. It does not compile if one is missing.
template <class Variant, class... Cases>
decltype(auto) match(Variant&& value, Cases... cases) {
  struct Overloaded : Cases... {
    using Cases::operator()...;
  };
  return std::visit(Overloaded{cases...}, std::forward<Variant>(value));
}

}  // namespace redtune
