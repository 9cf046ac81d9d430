// The reference's numbers. The headers of this folder are compiled for the host and, joined into
// one text, for the GPU. They share nothing with the generator's prelude.
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>  // The GPU has these names unqualified.
#include <string.h>

#include "ir/vocabulary.h"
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
inline double size_of(const Number& z) { return z.im == 0 ? fabs(z.re) : hypot(z.re, z.im); }

/// A binary floating-point format.
struct Format {
  int digits;  ///< After the point.
  int lowest;  ///< The exponent of the smallest normal number.
  double largest;
};

inline Format format_of(DType type) {
  switch (real_part(type)) {
    case DType::F8E4M3: return {3, -6, 448};
    case DType::F8E5M2: return {2, -14, 57344};
    case DType::F16: return {10, -14, 65504};
    case DType::BF16: return {7, -126, 0x1.fep127};
    case DType::F32: return {23, -126, 0x1.fffffep127};
    default: return {52, -1022, 0x1.fffffffffffffp1023};
  }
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
  if (is_finite(x)) {
    const int place = exponent_in(format, x) - format.digits;
    x = ldexp(rint(ldexp(x, -place)), place);
  }
  return fabs(x) <= format.largest
             ? x
             : copysign(type <= DType::F8E5M2 ? format.largest : infinite(), x);
}

inline Whole wrapped_to(DType type, Whole x) {
  switch (type) {
    case DType::Bool: return x != 0 ? 1 : 0;
    case DType::U8: return x & 0xFF;
    case DType::I8: return static_cast<signed char>(x);
    case DType::I16: return static_cast<short>(x);
    case DType::I32: return static_cast<int>(x);
    default: return x;
  }
}

inline Whole highest_of(DType type) {
  return type == DType::Bool  ? 1
         : type == DType::U8  ? 255
         : type == DType::I8  ? 127
         : type == DType::I16 ? 32767
         : type == DType::I32 ? 0x7FFFFFFF
                              : 0x7FFFFFFFFFFFFFFF;
}
inline Whole lowest_of(DType type) { return type <= DType::U8 ? 0 : -highest_of(type) - 1; }

inline unsigned sign_bit(DType narrow) { return narrow <= DType::F8E5M2 ? 0x80 : 0x8000; }

inline double decode(DType narrow, unsigned code) {
  const Format format = format_of(narrow);
  const int field = static_cast<int>((code & (sign_bit(narrow) - 1)) >> format.digits);
  const unsigned fraction = code & ((1U << format.digits) - 1);
  double x = field == 0 ? ldexp(1.0 * fraction, format.lowest - format.digits)
                        : ldexp(1.0 * (fraction | 1U << format.digits),
                                format.lowest + field - 1 - format.digits);
  if (x > format.largest) x = fraction == 0 ? infinite() : not_a_number();
  return (code & sign_bit(narrow)) != 0 ? -x : x;
}

inline unsigned encode(DType narrow, double x) {
  if (is_nan(x)) return sign_bit(narrow) - 1;
  const Format format = format_of(narrow);
  const double rounded = fabs(rounded_to(narrow, x));
  const double size = fmin(rounded, format.largest);
  const int exponent = exponent_in(format, size);
  const unsigned code = ((exponent - format.lowest) << format.digits) +
                        static_cast<unsigned>(ldexp(size, format.digits - exponent));
  return (code + (rounded > size ? 1 : 0)) | (copysign(1.0, x) < 0 ? sign_bit(narrow) : 0);
}

/// Element `i` of an array of `type`.
inline Number read_element(DType type, const void* data, Whole i) {
  const auto* bytes = static_cast<const unsigned char*>(data);
  const auto* halves = static_cast<const unsigned short*>(data);
  const auto* singles = static_cast<const float*>(data);
  const auto* doubles = static_cast<const double*>(data);
  switch (type) {
    case DType::Bool:
    case DType::U8: return {0, 0, bytes[i]};
    case DType::I8: return {0, 0, wrapped_to(type, bytes[i])};
    case DType::I16: return {0, 0, wrapped_to(type, halves[i])};
    case DType::I32: return {0, 0, static_cast<const int*>(data)[i]};
    case DType::I64: return {0, 0, static_cast<const Whole*>(data)[i]};
    case DType::F32: return {singles[i]};
    case DType::F64: return {doubles[i]};
    case DType::C64: return {singles[2 * i], singles[2 * i + 1]};
    case DType::C128: return {doubles[2 * i], doubles[2 * i + 1]};
    default: return {decode(type, type <= DType::F8E5M2 ? bytes[i] : halves[i])};
  }
}

inline void write_element(DType type, void* data, Whole i, const Number& x) {
  const Whole code = is_narrow(type) ? encode(type, x.re) : x.whole;
  const int parts = is_complex(type) ? 2 : 1;
  switch (real_part(type)) {
    case DType::I16:
    case DType::F16:
    case DType::BF16: static_cast<short*>(data)[i] = static_cast<short>(code); break;
    case DType::I32: static_cast<int*>(data)[i] = static_cast<int>(code); break;
    case DType::I64: static_cast<Whole*>(data)[i] = code; break;
    case DType::F32:
      for (int p = 0; p < parts; ++p)
        static_cast<float*>(data)[parts * i + p] = static_cast<float>(p == 0 ? x.re : x.im);
      break;
    case DType::F64:
      for (int p = 0; p < parts; ++p)
        static_cast<double*>(data)[parts * i + p] = p == 0 ? x.re : x.im;
      break;
    default: static_cast<unsigned char*>(data)[i] = static_cast<unsigned char>(code);
  }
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
