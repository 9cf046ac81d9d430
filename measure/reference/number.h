// The reference's numbers. This header and those that reference_sources() joins to it are compiled
// for both the host and the GPU. They share nothing with the generator's prelude.
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>  // The GPU has these names unqualified.
#include <string.h>

#include "ir/vocabulary.h"
#define OUT_OF_LINE inline
#define NOT_UNROLLED
#else
// These shorten the compile that every first search waits for.
#define OUT_OF_LINE __noinline__
#define NOT_UNROLLED _Pragma("unroll 1")
#endif

namespace redtune::reference {

using Whole = long long;
using Bits = unsigned long long;

/// A value in double precision, and how far from it a correct kernel's result may be.
struct Number {
  double re = 0;
  double im = 0;
  Whole whole = 0;  ///< For exact types, in place of `re`.
  double slack = 0;
};

template <class To, class From>
To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
}

inline double infinite() { return same_bits<double>(0x7FF0000000000000ULL); }
inline double not_a_number() { return same_bits<double>(0x7FF8000000000000ULL); }
inline bool is_nan(double x) { return x != x; }
inline bool is_finite(double x) { return fabs(x) < infinite(); }
using redtune::size_of;
inline double size_of(const Number& z) { return z.im == 0 ? fabs(z.re) : hypot(z.re, z.im); }

/// A binary floating-point format.
struct Format {
  int digits;  ///< After the point.
  int lowest;  ///< The exponent of the smallest normal number.
  double largest;
};

inline Format format_of(DType type) {
  switch (type) {
    case DType::F8E4M3: return {3, -6, 448};
    case DType::F8E5M2: return {2, -14, 57344};
    case DType::F8E8M0: return {0, -127, 0x1p127};
    case DType::F16: return {10, -14, 65504};
    case DType::BF16: return {7, -126, 0x1.fep127};
    case DType::F32:
    case DType::C64: return {23, -126, 0x1.fffffep127};
    case DType::F64:
    case DType::C128: return {52, -1022, 0x1.fffffffffffffp1023};
    case DType::Bool:
    case DType::U8:
    case DType::U16:
    case DType::U32:
    case DType::I8:
    case DType::I16:
    case DType::I32:
    case DType::I64: break;
  }
  return {};
}

inline double epsilon_of(DType type) { return is_double(type) ? 0x1p-51 : 0x1p-23; }

inline int exponent_in(const Format& format, double x) {
  int exponent = 0;
  frexp(x, &exponent);
  return x == 0 || exponent - 1 < format.lowest ? format.lowest : exponent - 1;
}

inline double rounded_to(DType type, double x) {
  if (is_double(type) || is_nan(x)) return x;
  const Format format = format_of(type);
  if (type == DType::F8E8M0) {
    const double size = fmin(fabs(x), format.largest);
    const double below = ldexp(1.0, exponent_in(format, size));
    return size > below ? 2 * below : below;
  }
  if (is_finite(x)) {
    const int place = exponent_in(format, x) - format.digits;
    x = ldexp(rint(ldexp(x, -place)), place);
  }
  return fabs(x) <= format.largest ? x
                                   : copysign(size_of(type) == 1 ? format.largest : infinite(), x);
}

inline Whole wrapped_to(DType type, Whole x) {
  if (type == DType::Bool) return x != 0 ? 1 : 0;
  const int unused = 64 - 8 * size_of(type);
  const Bits on_top = static_cast<Bits>(x) << unused;
  return is_signed(type) ? static_cast<Whole>(on_top) >> unused
                         : static_cast<Whole>(on_top >> unused);
}

inline Whole highest_of(DType type) {
  if (type == DType::Bool) return 1;
  return static_cast<Whole>(~0ULL >> (64 - 8 * size_of(type) + (is_signed(type) ? 1 : 0)));
}
inline Whole lowest_of(DType type) { return is_signed(type) ? -highest_of(type) - 1 : 0; }

inline unsigned sign_bit(DType narrow) { return 1U << (8 * size_of(narrow) - 1); }

inline double decode(DType narrow, unsigned code) {
  const Format format = format_of(narrow);
  if (narrow == DType::F8E8M0)
    return code == 255 ? not_a_number() : ldexp(1.0, static_cast<int>(code) + format.lowest);
  const int field = static_cast<int>((code & (sign_bit(narrow) - 1)) >> format.digits);
  const unsigned fraction = code & ((1U << format.digits) - 1);
  double x = field == 0 ? ldexp(1.0 * fraction, format.lowest - format.digits)
                        : ldexp(1.0 * (fraction | 1U << format.digits),
                                format.lowest + field - 1 - format.digits);
  if (x > format.largest) x = fraction == 0 ? infinite() : not_a_number();
  return (code & sign_bit(narrow)) != 0 ? -x : x;
}

inline unsigned encode(DType narrow, double x) {
  const Format format = format_of(narrow);
  if (narrow == DType::F8E8M0)
    return is_nan(x) ? 255 : exponent_in(format, rounded_to(narrow, x)) - format.lowest;
  if (is_nan(x)) return sign_bit(narrow) - 1;
  const double rounded = fabs(rounded_to(narrow, x));
  const double size = fmin(rounded, format.largest);
  const int exponent = exponent_in(format, size);
  const unsigned code = ((exponent - format.lowest) << format.digits) +
                        static_cast<unsigned>(ldexp(size, format.digits - exponent));
  return (code + (rounded > size ? 1 : 0)) | (copysign(1.0, x) < 0 ? sign_bit(narrow) : 0);
}

inline Bits read_bits(int bytes, const void* data, Whole i) {
  if (bytes == 1) return static_cast<const unsigned char*>(data)[i];
  if (bytes == 2) return static_cast<const unsigned short*>(data)[i];
  return bytes == 4 ? static_cast<const unsigned*>(data)[i] : static_cast<const Bits*>(data)[i];
}

inline void write_bits(int bytes, void* data, Whole i, Bits bits) {
  if (bytes == 1) static_cast<unsigned char*>(data)[i] = static_cast<unsigned char>(bits);
  if (bytes == 2) static_cast<unsigned short*>(data)[i] = static_cast<unsigned short>(bits);
  if (bytes == 4) static_cast<unsigned*>(data)[i] = static_cast<unsigned>(bits);
  if (bytes == 8) static_cast<Bits*>(data)[i] = bits;
}

/// Element `i` of an array of `type`.
OUT_OF_LINE Number read_element(DType type, const void* data, Whole i) {
  const auto real = [&](Whole at) {
    return is_double(type) ? static_cast<const double*>(data)[at]
                           : static_cast<const float*>(data)[at];
  };
  const auto bits = [&] { return read_bits(size_of(type), data, i); };
  switch (traits_of(type).kind) {
    case TypeKind::Bool:  // Not made 0 or 1, so that a stray byte in a result shows.
    case TypeKind::Unsigned: return {0, 0, static_cast<Whole>(bits())};
    case TypeKind::Signed: return {0, 0, wrapped_to(type, static_cast<Whole>(bits()))};
    case TypeKind::NarrowFloat: return {decode(type, static_cast<unsigned>(bits()))};
    case TypeKind::Float: return {real(i)};
    case TypeKind::Complex: return {real(2 * i), real(2 * i + 1)};
  }
  return {};
}

inline void write_element(DType type, void* data, Whole i, const Number& x) {
  const auto real = [&](Whole at, double value) {
    if (is_double(type))
      static_cast<double*>(data)[at] = value;
    else
      static_cast<float*>(data)[at] = static_cast<float>(value);
  };
  switch (traits_of(type).kind) {
    case TypeKind::Bool:
    case TypeKind::Unsigned:
    case TypeKind::Signed: return write_bits(size_of(type), data, i, x.whole);
    case TypeKind::NarrowFloat: return write_bits(size_of(type), data, i, encode(type, x.re));
    case TypeKind::Float: return real(i, x.re);
    case TypeKind::Complex: real(2 * i, x.re); return real(2 * i + 1, x.im);
  }
}

/// The value of type `to` that is stored as `x` of type `from` is. Neither is complex.
inline Number reinterpreted(DType from, DType to, const Number& x) {
  const Bits bits = is_exact(from)    ? static_cast<Bits>(x.whole)
                    : is_narrow(from) ? encode(from, x.re)
                    : is_double(from) ? same_bits<Bits>(x.re)
                                      : same_bits<unsigned>(static_cast<float>(x.re));
  if (is_exact(to)) return {0, 0, wrapped_to(to, static_cast<Whole>(bits))};
  if (is_narrow(to)) return {decode(to, static_cast<unsigned>(bits) & (2 * sign_bit(to) - 1))};
  return {is_double(to) ? same_bits<double>(bits) : same_bits<float>(static_cast<unsigned>(bits))};
}

/// How far apart two values of `type` are. Equal infinities are 0 apart, and so are two NaNs.
inline double distance(DType type, const Number& a, const Number& b) {
  if (is_exact(type))
    return static_cast<double>(a.whole > b.whole ? static_cast<Bits>(a.whole) - b.whole
                                                 : static_cast<Bits>(b.whole) - a.whole);
  const auto apart = [](double x, double y) {
    return x == y || (is_nan(x) && is_nan(y)) ? 0 : is_nan(x - y) ? infinite() : fabs(x - y);
  };
  return size_of({apart(a.re, b.re), apart(a.im, b.im)});
}

}  // namespace redtune::reference
