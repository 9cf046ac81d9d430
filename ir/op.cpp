#include "ir/op.h"

#include <array>
#include <tuple>

namespace redtune {

std::string_view name_of(Op op) {
  static constexpr std::array kNames = {
      "add",       "subtract", "multiply",    "divide",     "floor_divide", "remainder",    "power",
      "maximum",   "minimum",  "bitwise_and", "bitwise_or", "less",         "less_equal",   "equal",
      "not_equal", "negative", "invert",      "abs",        "exp",          "exp2",         "log",
      "log2",      "log1p",    "sqrt",        "rsqrt",      "tanh",         "sigmoid",      "erf",
      "floor",     "ceil",     "rint",        "isnan",      "isinf",        "real",         "imag",
      "conj",      "cast",     "where",       "fma",        "fast_inverse", "inverse_scale"};
  static_assert(kNames.size() == static_cast<size_t>(Op::InverseScale) + 1);
  return kNames.at(static_cast<size_t>(op));
}

std::string_view symbol_of(Op op) {
  static constexpr std::array kSymbols = {"+", "-", "*", "/", "//", "%",  "**", "",
                                          "",  "&", "|", "<", "<=", "==", "!="};
  static_assert(kSymbols.size() == static_cast<size_t>(Op::NotEqual) + 1);
  return op <= Op::NotEqual ? kSymbols.at(static_cast<size_t>(op)) : "";
}

std::string_view name_of(Reducer reducer) {
  static constexpr std::array kNames = {"sum",    "prod",   "max",     "min",
                                        "argmax", "argmin", "moments", "expsum"};
  return kNames.at(static_cast<size_t>(reducer));
}

int field_count(Reducer reducer) {
  return reducer == Reducer::Moments ? 3 : reducer >= Reducer::ArgMax ? 2 : 1;
}

std::strong_ordering operator<=>(const Literal& a, const Literal& b) {
  const auto bits = [](const Literal& x) {
    return std::tuple(x.whole, std::bit_cast<u64>(x.re), std::bit_cast<u64>(x.im));
  };
  return bits(a) <=> bits(b);
}

}  // namespace redtune
