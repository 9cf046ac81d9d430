#pragma once

#include <compare>
#include <string_view>

#include "ir/vocabulary.h"
#include "support/integers.h"

namespace redtune {

std::string_view name_of(Op op);
/// The infix spelling, or nothing.
std::string_view symbol_of(Op op);

std::string_view name_of(Reducer reducer);
int field_count(Reducer reducer);
constexpr bool is_arg(Reducer r) { return r == Reducer::ArgMax || r == Reducer::ArgMin; }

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
