// The symbols of operations, and the constants that programs and schedules hold.
#pragma once

#include <compare>
#include <string_view>

#include "ir/traits.h"
#include "support/integers.h"

namespace redtune {

/// The infix spelling, or nothing.
constexpr std::string_view symbol_of(Op op) { return traits_of(op).symbol; }

/// A number of any type: exact types use `whole`, the others `re` and `im`.
struct Literal {
  i64 whole = 0;
  double re = 0;
  double im = 0;

  /// Compares bits, so that NaN equals itself and -0 differs from 0.
  friend std::strong_ordering operator<=>(const Literal& a, const Literal& b);
  friend bool operator==(const Literal& a, const Literal& b) { return std::is_eq(a <=> b); }
};

}  // namespace redtune
