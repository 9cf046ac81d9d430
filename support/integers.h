// The 64-bit integer types, and the rounding that sizes and tiles need.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

namespace redtune {

using i64 = std::int64_t;
using u64 = std::uint64_t;

inline constexpr i64 kMaxI32 = std::numeric_limits<std::int32_t>::max();
inline constexpr i64 kMaxI64 = std::numeric_limits<i64>::max();

/// Python's `//`, except that dividing by zero gives 0 and overflow wraps.
constexpr i64 floor_div(i64 a, i64 b) {
  if (b == 0) return 0;
  if (b == -1) return static_cast<i64>(0 - static_cast<u64>(a));
  return a / b - static_cast<i64>(a % b != 0 && (a < 0) != (b < 0));
}

/// For a >= 0 and b > 0.
constexpr i64 ceil_div(i64 a, i64 b) { return a / b + static_cast<i64>(a % b != 0); }
constexpr i64 round_up(i64 a, i64 b) { return ceil_div(a, b) * b; }

constexpr bool is_power_of_two(i64 a) { return a > 0 && std::has_single_bit(static_cast<u64>(a)); }
constexpr i64 floor_power_of_two(i64 a) {
  return a <= 1 ? 1 : static_cast<i64>(std::bit_floor(static_cast<u64>(a)));
}
constexpr i64 ceil_power_of_two(i64 a) {
  return a <= 1 ? 1 : a > kMaxI64 / 2 ? floor_power_of_two(a) : 2 * floor_power_of_two(a - 1);
}

/// The integers from `low` to `high`, both included.
struct Range {
  i64 low = 0;
  i64 high = 0;

  bool contains(i64 value) const { return low <= value && value <= high; }
  friend bool operator==(const Range&, const Range&) = default;
};

}  // namespace redtune
