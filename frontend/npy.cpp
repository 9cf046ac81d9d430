#include "frontend/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "ir/signature.h"
#include "support/error.h"

namespace redtune {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
static_assert(std::endian::native == std::endian::little);

/// Such as `f4`.
std::string type_code(DType type) {
  const char kind = type == DType::Bool ? 'b'
                    : is_signed(type)   ? 'i'
                    : is_integer(type)  ? 'u'
                    : is_complex(type)  ? 'c'
                                        : 'f';
  return fmt::format("{}{}", kind, size_of(type));
}

/// The text that follows `'key':` in the header's dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start =
      colon == std::string_view::npos ? colon : header.find_first_not_of(' ', colon + 1);
  if (start == std::string_view::npos) throw InputError("its header has no {}", key);
  return header.substr(start);
}

std::vector<i64> read_shape(std::string_view text) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos)
    throw InputError("its shape is not a tuple");
  text = text.substr(1, text.find(')') - 1);
  std::vector<i64> shape;
  for (size_t at = 0; (at = text.find_first_not_of(", L", at)) != std::string_view::npos;) {
    const auto [stop, error] =
        std::from_chars(text.data() + at, text.data() + text.size(), shape.emplace_back());
    if (error != std::errc() || shape.back() < 0 || shape.size() > kMaxRank)
      throw InputError("its shape is invalid");
    at = stop - text.data();
  }
  return shape;
}

/// The two parts of a complex number keep their places.
void swap_byte_order(Array& array) {
  const int part = size_of(real_part(array.type));
  for (auto at = array.bytes.begin(); at != array.bytes.end(); at += part)
    std::reverse(at, at + part);
}

std::string from_fortran_order(const Array& array) {
  const size_t size = size_of(array.type);
  std::string bytes(array.bytes.size(), '\0');
  for (size_t from = 0; from < bytes.size() / size; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const i64 extent : array.shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    array.bytes.copy(&bytes[to * size], size, from * size);
  }
  return bytes;
}

}  // namespace

DType npy_type(DType type) { return type == DType::F16 ? type : widened(type); }

Array decode_npy(std::string_view file) {
  if (!file.starts_with(kMagic) || file.size() < 12) throw InputError("not a .npy file");
  const int version = static_cast<unsigned char>(file[kMagic.size()]);
  if (version < 1 || version > 3) throw InputError(".npy format version {} is unknown", version);
  const size_t header_start = version == 1 ? 10 : 12;
  size_t length = 0;
  for (size_t i = header_start; i-- > 8;)
    length = length << 8 | static_cast<unsigned char>(file[i]);
  if (length > file.size() - header_start) throw InputError("the file ends inside its header");
  const std::string_view header = file.substr(header_start, length);

  std::string_view descr = value_of(header, "descr").substr(1);
  descr = descr.substr(0, descr.find_first_of("'\""));
  const std::span<const DType> types = every<DType>();
  const auto type = std::ranges::find_if(types, [&](DType t) {
    return npy_type(t) == t && !descr.empty() && descr.substr(1) == type_code(t);
  });
  if (type == types.end())
    throw InputError("its element type '{}' is not supported", descr.substr(0, 20));

  Array array{*type, read_shape(value_of(header, "shape")),
              std::string(file.substr(header_start + length))};
  const i64 needed =
      (product(Shape(array.shape.begin(), array.shape.end())) * size_of(*type)).constant_term();
  if (needed != std::ssize(array.bytes))
    throw InputError("it has {} bytes of data, but its shape needs {}", array.bytes.size(), needed);
  if (descr[0] == '>') swap_byte_order(array);
  if (value_of(header, "fortran_order").starts_with("True"))
    array.bytes = from_fortran_order(array);
  return array;
}

std::string encode_npy(const Array& array) {
  constexpr i64 kPrefix = 10;
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_of(array.type) == 1 ? '|' : '<', type_code(array.type),
                  fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  header.resize(round_up(kPrefix + std::ssize(header) + 1, 64) - kPrefix, ' ');
  header.back() = '\n';
  const std::string lengths = {1, 0, static_cast<char>(header.size() & 0xFF),
                               static_cast<char>(header.size() >> 8)};
  return std::string(kMagic) + lengths + header + array.bytes;
}

}  // namespace redtune
