#include "ir/dtype.h"

#include <algorithm>

namespace redtune {
namespace {

DType type_of_kind(TypeKind kind, int bytes) {
  return *std::ranges::find_if(every<DType>(), [&](DType type) {
    return traits_of(type).kind == kind && size_of(type) == bytes;
  });
}

}  // namespace

std::optional<DType> dtype_named(std::string_view name) {
  for (const DType type : every<DType>()) {
    if (name_of(type) == name) return type;
  }
  return std::nullopt;
}

Range range_of(DType type) {
  if (type == DType::Bool) return {0, 1};
  const i64 high = kMaxI64 >> (64 - 8 * size_of(type));
  return is_signed(type) ? Range{-high - 1, high} : Range{0, 2 * high + 1};
}

DType promote(DType a, DType b) {
  if (a == DType::Bool || (is_exact(a) && !is_exact(b))) return widened(b);
  if (b == DType::Bool || (is_exact(b) && !is_exact(a))) return widened(a);
  if (!is_exact(a)) {
    const int part = is_double(a) || is_double(b) ? 8 : 4;
    return is_complex(a) || is_complex(b) ? type_of_kind(TypeKind::Complex, 2 * part)
                                          : type_of_kind(TypeKind::Float, part);
  }
  if (is_signed(a) == is_signed(b)) return size_of(a) > size_of(b) ? a : b;
  const auto signed_bytes = [](DType type) { return size_of(type) * (is_signed(type) ? 1 : 2); };
  return type_of_kind(TypeKind::Signed, std::max(signed_bytes(a), signed_bytes(b)));
}

}  // namespace redtune
