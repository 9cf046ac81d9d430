// NumPy's file format for one array.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/dtype.h"

namespace redtune {

/// Elements in C order and in this machine's byte order.
struct Array {
  DType type = DType::F32;
  std::vector<i64> shape;
  std::string bytes;
};

/// The type as which `type` is stored: NumPy has no `bf16` or `f8`.
DType npy_type(DType type);

/// Reads format versions 1 to 3, in either element order and either byte order.
Array decode_npy(std::string_view file);
std::string encode_npy(const Array& array);

}  // namespace redtune
