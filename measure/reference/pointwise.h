// Pointwise operations on numbers. Slack is carried by evaluating at the ends of the operands'
// intervals, so a floor, cast or comparison that rounding may rightly flip gets a slack of one
// step.
#pragma once

#ifndef __CUDACC_RTC__
#include "measure/reference/number.h"
#endif

namespace redtune::reference {

inline Number truth(bool holds) { return {0, 0, holds ? 1 : 0}; }

inline Whole integer_power(Whole base, Whole exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
  Bits result = 1;
  for (int bit = 62; bit >= 0; --bit)
    result = result * result * ((exponent >> bit & 1) != 0 ? static_cast<Bits>(base) : 1);
  return static_cast<Whole>(result);
}

inline Whole of_integers(Op op, DType type, Whole a, Whole b) {
  const auto x = static_cast<Bits>(a);
  const auto y = static_cast<Bits>(b);
  switch (op) {
    case Op::Add: return static_cast<Whole>(x + y);
    case Op::Sub: return static_cast<Whole>(x - y);
    case Op::Mul: return static_cast<Whole>(x * y);
    case Op::FloorDiv:
    case Op::Mod: {
      if (b == 0) return 0;
      const Bits quotient = b == -1 ? 0 - x : a / b - (a % b != 0 && (a ^ b) < 0 ? 1 : 0);
      return static_cast<Whole>(op == Op::FloorDiv ? quotient : x - quotient * y);
    }
    case Op::Pow: return integer_power(a, b);
    case Op::Maximum: return a > b ? a : b;
    case Op::Minimum: return a < b ? a : b;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::ShiftLeft: return y < 64 ? static_cast<Whole>(x << y) : 0;
    case Op::ShiftRight: return a >> (y < 63 ? y : 63);
    case Op::Less: return truth(a < b).whole;
    case Op::LessEqual: return truth(a <= b).whole;
    case Op::Equal: return truth(a == b).whole;
    case Op::NotEqual: return truth(a != b).whole;
    case Op::Neg: return static_cast<Whole>(0 - x);
    case Op::Not: return type == DType::Bool ? 1 - a : ~a;
    case Op::Abs: return a < 0 ? static_cast<Whole>(0 - x) : a;
    case Op::Imag: return 0;
    // No program brings these here.
    // clang-format off
    case Op::Div: case Op::Exp: case Op::Exp2: case Op::Log: case Op::Log2: case Op::Log1p:
    case Op::Sqrt: case Op::Rsqrt: case Op::Tanh: case Op::Sigmoid: case Op::Erf:
    case Op::Floor: case Op::Ceil: case Op::Rint: case Op::IsNan: case Op::IsInf:
    case Op::Real: case Op::Conj: case Op::Cast: case Op::Where: case Op::Fma:
    case Op::FastInverse: case Op::InverseScale: case Op::OrderKey: case Op::InRun:
    case Op::Expm1: case Op::Sin: case Op::Cos:
    case Op::Trunc: case Op::Bitcast: case Op::E2m1Code: break;
      // clang-format on
  }
  return 0;
}

inline double floored_remainder(double a, double b) {
  const double r = fmod(a, b);
  return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}

/// Counts the midpoints between e2m1 floats that lie below `a`. A tie goes to the even code.
inline Whole e2m1_code(double a) {
  if (is_nan(a)) return 7;
  const double midpoints[] = {0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5};
  Whole code = 0;
  for (const double midpoint : midpoints)
    code += fabs(a) > midpoint || (fabs(a) == midpoint && code % 2 != 0) ? 1 : 0;
  return copysign(1.0, a) < 0 ? code + 8 : code;
}

OUT_OF_LINE Number of_reals(Op op, double a, double b) {
  switch (op) {
    case Op::Add: return {a + b};
    case Op::Sub: return {a - b};
    case Op::Mul: return {a * b};
    case Op::Div: return {a / b};
    case Op::FloorDiv:
      return {b == 0
                  ? a / b
                  : rint((a - fmod(a, b)) / b) - (floored_remainder(a, b) != fmod(a, b) ? 1 : 0)};
    case Op::Mod: return {floored_remainder(a, b)};
    case Op::Pow: return {pow(a, b)};
    case Op::Maximum: return {is_nan(a) || is_nan(b) ? not_a_number() : fmax(a, b)};
    case Op::Minimum: return {is_nan(a) || is_nan(b) ? not_a_number() : fmin(a, b)};
    case Op::Less: return truth(a < b);
    case Op::LessEqual: return truth(a <= b);
    case Op::Equal: return truth(a == b);
    case Op::NotEqual: return truth(a != b);
    case Op::Neg: return {-a};
    case Op::Abs: return {fabs(a)};
    case Op::Exp: return {exp(a)};
    case Op::Exp2: return {exp2(a)};
    case Op::Expm1: return {expm1(a)};
    case Op::Log: return {log(a)};
    case Op::Log2: return {log2(a)};
    case Op::Log1p: return {log1p(a)};
    case Op::Sqrt: return {sqrt(a)};
    case Op::Rsqrt: return {1 / sqrt(a)};
    case Op::Sin: return {sin(a)};
    case Op::Cos: return {cos(a)};
    case Op::Tanh: return {tanh(a)};
    case Op::Sigmoid: return {1 / (1 + exp(-a))};
    case Op::Erf: return {erf(a)};
    case Op::Floor: return {floor(a)};
    case Op::Ceil: return {ceil(a)};
    case Op::Rint: return {rint(a)};
    case Op::Trunc: return {trunc(a)};
    case Op::E2m1Code: return {0, 0, e2m1_code(a)};
    case Op::IsNan: return truth(is_nan(a));
    case Op::IsInf: return truth(fabs(a) == infinite());
    case Op::Imag: return {};
    // No program brings these here.
    // clang-format off
    case Op::And: case Op::Or: case Op::Not: case Op::Real: case Op::Conj: case Op::Cast:
    case Op::Where: case Op::Fma: case Op::FastInverse: case Op::InverseScale: case Op::OrderKey: case Op::InRun:
    case Op::Xor:
    case Op::ShiftLeft: case Op::ShiftRight: case Op::Bitcast: break;
      // clang-format on
  }
  return {};
}

inline Number times(const Number& a, const Number& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
inline Number scaled(const Number& a, double factor) { return {a.re * factor, a.im * factor}; }
inline Number over(const Number& a, const Number& b) {
  return scaled(times(a, scaled({b.re, -b.im}, 1 / size_of(b))), 1 / size_of(b));
}
OUT_OF_LINE Number complex_exp(Number a) { return scaled({cos(a.im), sin(a.im)}, exp(a.re)); }
OUT_OF_LINE Number complex_log(Number a) { return {log(size_of(a)), atan2(a.im, a.re)}; }
/// It subtracts nothing, and so stays accurate next to its poles.
inline Number complex_tanh(const Number& a) {
  const double t = of_reals(Op::Tanh, a.re, 0).re;
  const double decay = complex_exp({-fabs(a.re)}).re;
  const Number wave = scaled(complex_exp({0, a.im}), 2 * decay / (1 + decay * decay));
  return scaled({t, wave.re * wave.im}, 1 / (t * t + wave.re * wave.re));
}

OUT_OF_LINE Number of_complex(Op op, Number a, Number b) {
  constexpr double kLn2 = 0.693147180559945309;
  switch (op) {
    case Op::Add: return {a.re + b.re, a.im + b.im};
    case Op::Sub: return {a.re - b.re, a.im - b.im};
    case Op::Mul: return times(a, b);
    case Op::Div: return over(a, b);
    case Op::Pow: return complex_exp(times(b, complex_log(a)));
    case Op::Equal: return truth(a.re == b.re && a.im == b.im);
    case Op::NotEqual: return truth(a.re != b.re || a.im != b.im);
    case Op::Neg: return {-a.re, -a.im};
    case Op::Abs: return {size_of(a)};
    case Op::Exp: return complex_exp(a);
    case Op::Exp2: return complex_exp(scaled(a, kLn2));
    case Op::Log: return complex_log(a);
    case Op::Log2: return scaled(complex_log(a), 1 / kLn2);
    case Op::Log1p: return complex_log({1 + a.re, a.im});
    case Op::Sqrt: return complex_exp(scaled(complex_log(a), 0.5));
    case Op::Rsqrt: return complex_exp(scaled(complex_log(a), -0.5));
    case Op::Sin:
    case Op::Cos: {
      const Number up = scaled(complex_exp({-a.im, a.re}), 0.5);
      const Number down = scaled(complex_exp({a.im, -a.re}), 0.5);
      return op == Op::Sin ? Number{up.im - down.im, down.re - up.re}
                           : Number{up.re + down.re, up.im + down.im};
    }
    case Op::Tanh: return complex_tanh(a);
    case Op::Sigmoid: {
      const Number e = complex_exp(scaled(a, -1));
      return over({1}, {1 + e.re, e.im});
    }
    case Op::Rint: return {rint(a.re), rint(a.im)};
    case Op::IsNan: return truth(is_nan(a.re) || is_nan(a.im));
    case Op::IsInf: return truth(fabs(a.re) == infinite() || fabs(a.im) == infinite());
    case Op::Real: return {a.re};
    case Op::Imag: return {a.im};
    case Op::Conj: return {a.re, -a.im};
    // No program brings these here.
    // clang-format off
    case Op::FloorDiv: case Op::Mod: case Op::Maximum: case Op::Minimum: case Op::And:
    case Op::Or: case Op::Less: case Op::LessEqual: case Op::Not: case Op::Erf:
    case Op::Floor: case Op::Ceil: case Op::Cast: case Op::Where: case Op::Fma:
    case Op::FastInverse: case Op::InverseScale: case Op::OrderKey: case Op::InRun:
    case Op::Xor: case Op::ShiftLeft:
    case Op::ShiftRight: case Op::Expm1: case Op::Trunc: case Op::Bitcast:
    case Op::E2m1Code: break;
      // clang-format on
  }
  return {};
}

inline Number converted(DType from, DType to, const Number& a) {
  if (!is_exact(to))
    return {rounded_to(to, is_exact(from) ? static_cast<double>(a.whole) : a.re),
            is_complex(to) ? rounded_to(to, a.im) : 0};
  if (is_exact(from)) return {0, 0, wrapped_to(to, a.whole)};
  if (to == DType::Bool) return truth(a.re != 0);
  if (is_nan(a.re)) return {};
  return {0, 0,
          a.re >= static_cast<double>(highest_of(to))
              ? highest_of(to)
              : static_cast<Whole>(fmax(a.re, static_cast<double>(lowest_of(to))))};
}

/// An operation on one or two operands of type `from`.
struct Pointwise {
  Op op = Op::Add;
  DType from = DType::F32;
  DType to = DType::F32;

  Number value(const Number& a, const Number& b) const {
    if (op == Op::Cast) return converted(from, to, a);
    if (op == Op::Bitcast) return reinterpreted(from, to, a);
    if (is_exact(from)) return {0, 0, wrapped_to(to, of_integers(op, from, a.whole, b.whole))};
    return is_complex(from) ? of_complex(op, a, b) : of_reals(op, a.re, b.re);
  }

  /// Of integers, which must not wrap anywhere in their intervals.
  bool is_monotonic(const Number& a, const Number& b) const {
    const bool adds = op == Op::Add || op == Op::Sub;
    if (from == DType::I64 && (adds || (op == Op::Cast && is_float(to)))) return true;
    const auto fits = [&](double centre, double slack) {
      return centre - slack >= static_cast<double>(lowest_of(from)) &&
             centre + slack < static_cast<double>(highest_of(from));
    };
    const auto x = static_cast<double>(a.whole);
    const auto y = static_cast<double>(b.whole);
    if (adds) return fits(op == Op::Add ? x + y : x - y, a.slack + b.slack);
    return op == Op::ShiftRight && b.slack == 0 && fits(x, a.slack);
  }

  /// Whether the ends of the operands' intervals may miss what happens between them.
  bool is_unbounded(const Number& a, const Number& b) const {
    if (!is_finite(a.slack + b.slack)) return true;
    if (is_integer(from)) return a.slack + b.slack > 0 && !is_monotonic(a, b);
    // The sign of a computed zero is open, so a pole counts even when it is hit exactly.
    const auto reaches_zero = [](const Number& x) { return size_of(x) <= 2 * x.slack; };
    // Bits rise with a float's size. They show a zero's sign, and what a NaN carries.
    if (op == Op::Bitcast) return reaches_zero(a) || is_nan(a.re) || (a.slack > 0 && !is_exact(to));
    if (op == Op::E2m1Code) return reaches_zero(a);
    if (op == Op::Cast && to == DType::F8E8M0) return a.slack > 0 && reaches_zero(a);
    if (op == Op::Div || op == Op::FloorDiv)
      return reaches_zero(b) && (b.slack + a.slack > 0 || size_of(a) > 0 || is_complex(from));
    if (op == Op::Mod)
      return a.slack + b.slack > 0 && a.slack + b.slack * (1 + fabs(a.re / b.re)) > fabs(b.re) / 4;
    // A negative number has real powers only at whole exponents.
    if (op == Op::Pow && a.re <= a.slack && b.slack > 0 && fabs(b.re - rint(b.re)) <= b.slack)
      return true;
    if (op == Op::Rsqrt || (op == Op::Pow && (b.re < 0 || is_complex(from))))
      return reaches_zero(a);
    // So does the sign of an imaginary zero on a branch cut.
    const bool has_cut = op == Op::Log || op == Op::Log2 || op == Op::Log1p || op == Op::Sqrt;
    return is_complex(from) && has_cut && a.re <= a.slack && fabs(a.im) <= a.slack;
  }

  int corner_count(const Number& x) const { return x.slack == 0 ? 1 : is_complex(from) ? 4 : 2; }

  Number corner(Number x, int number) const {
    if (x.slack == 0) return x;
    const double step = number % 2 == 0 ? -x.slack : x.slack;
    if (is_exact(from))
      return {0, 0,
              from == DType::Bool
                  ? number
                  : static_cast<Whole>(static_cast<Bits>(x.whole) +
                                       static_cast<Whole>(fmax(fmin(step, 0x1p62), -0x1p62)))};
    return {x.re + step, is_complex(from) ? x.im + (number < 2 ? -x.slack : x.slack) : 0};
  }

  /// The error that the kernel's own instruction may add, in units in the last place.
  double ulps(const Number& a, const Number& b, const Number& result) const {
    if (op == Op::Add || op == Op::Sub || op == Op::Mul) {
      const bool fits = is_double(to) ? result.re == rint(result.re) && fabs(result.re) < 0x1p50
                                      : result.re == rounded_to(to, result.re);
      return is_complex(to) ? 2 : fits && a.slack + b.slack == 0 ? 0 : 1;
    }
    if (op == Op::Exp || op == Op::Exp2 || op == Op::Sigmoid) {
      // Next to a complex sigmoid's poles, 1 + exp(-a) cancels.
      const double cancelling = op == Op::Sigmoid ? fmax(size_of(result), 1.0) : 1;
      return (4 + 1.5 * fmin(size_of(a), 1000.0)) * cancelling;
    }
    if (op == Op::Pow) return is_complex(to) ? 64 * (1 + size_of(b)) : 8;
    if (op == Op::Abs) return is_complex(from) ? 2 : 0;
    return traits_of(op).cost == Cost::Simple ? 0 : 4;
  }

  Number operator()(const Number& a, const Number& b) const {
    Number result = value(a, b);
    for (int i = 0; i < corner_count(a) && a.slack + b.slack > 0; ++i) {
      for (int j = 0; j < corner_count(b); ++j)
        result.slack = fmax(result.slack, distance(to, result, value(corner(a, i), corner(b, j))));
    }
    const bool tests_equality =
        op == Op::Equal || op == Op::NotEqual || (op == Op::Cast && to == DType::Bool);
    if (tests_equality && a.slack + b.slack > 0 && distance(from, a, b) <= a.slack + b.slack)
      result.slack = 1;
    // A wave may turn between the ends, but it is never steeper than 1.
    if ((op == Op::Sin || op == Op::Cos) && a.slack > 0)
      result.slack = is_complex(from) ? 2 * a.slack * exp(fabs(a.im) + a.slack) : a.slack;
    // Next to a multiple of the divisor, a remainder may come out at either end of its range.
    if (op == Op::Mod && result.slack > fabs(b.re) / 2) result.slack = fabs(b.re) + b.slack;
    if (is_unbounded(a, b)) result.slack = to == DType::Bool ? 1 : infinite();
    // Complex infinities have no agreed arithmetic.
    if (is_complex(from) && op != Op::Cast &&
        !is_finite(a.re + a.im + b.re + b.im + result.re + result.im))
      result.slack = infinite();
    return is_exact(to) ? result : with_rounding(result, ulps(a, b, result));
  }

  Number with_rounding(Number result, double units) const {
    if (units == 0 || !is_finite(size_of(result))) return result;
    const Format format = format_of(to);
    // Complex functions but the exponentials subtract numbers near 1, so they err absolutely too.
    const double cancelled =
        is_complex(to) && is_transcendental(op) && op != Op::Exp && op != Op::Exp2 ? 4 : 0;
    const bool flushes = op == Op::Sigmoid || is_complex(from);
    result.slack += units * epsilon_of(to) * (size_of(result) + result.slack + cancelled) +
                    ldexp(4.0, format.lowest - (flushes ? 0 : format.digits));
    if (size_of(result) + result.slack < format.largest) return result;
    // A product may be fused with the sum that follows, and then not overflow.
    const bool sure =
        size_of(result) - result.slack > 2 * format.largest && op != Op::Mul && !is_complex(to);
    return sure ? Number{copysign(infinite(), result.re)}
                : Number{result.re, result.im, 0, infinite()};
  }
};

inline Number selected(DType type, const Number& condition, const Number& yes, const Number& no) {
  Number result = condition.whole != 0 ? yes : no;
  if (condition.slack > 0) result.slack = distance(type, yes, no) + fmax(yes.slack, no.slack);
  return result;
}

}  // namespace redtune::reference
