#include "ir/dtype.h"

#include <algorithm>
#include <array>

namespace redtune {
namespace {

using enum DType;

constexpr std::array kTypes = {Bool,   U8,  I8,   I16, I32, I64, F8E4M3,
                               F8E5M2, F16, BF16, F32, F64, C64, C128};
constexpr std::array kNames = {"bool",   "u8",  "i8",   "i16", "i32", "i64", "f8e4m3",
                               "f8e5m2", "f16", "bf16", "f32", "f64", "c64", "c128"};
constexpr std::array kSizes = {1, 1, 1, 2, 4, 8, 1, 1, 2, 2, 4, 8, 8, 16};

}  // namespace

std::span<const DType> all_dtypes() { return kTypes; }
std::string_view name_of(DType type) { return kNames.at(static_cast<size_t>(type)); }
int size_of(DType type) { return kSizes.at(static_cast<size_t>(type)); }

std::optional<DType> dtype_named(std::string_view name) {
  for (const DType type : kTypes) {
    if (name_of(type) == name) return type;
  }
  return std::nullopt;
}

Range range_of(DType type) {
  if (type == Bool) return {0, 1};
  if (type == U8) return {0, 255};
  const i64 high = kMaxI64 >> (64 - 8 * size_of(type));
  return {-high - 1, high};
}

DType promote(DType a, DType b) {
  const DType low = std::min(widened(a), widened(b));
  const DType high = std::max(widened(a), widened(b));
  if (low == U8 && high == I8) return I16;
  if (low == F64 && high == C64) return C128;
  return high;
}

}  // namespace redtune
