// Reductions of numbers, with the slack that any order of combining them may need.
#pragma once

#ifndef __CUDACC_RTC__
#include "measure/reference/pointwise.h"
#endif

namespace redtune::reference {

/// A reduction of at least one element, and what bounds its error.
///
/// - A sum keeps in `spread` and `squares` the sums of its terms' magnitudes and of their squares.
///   `largest` is the largest magnitude, or infinite if some term is not an integer.
/// - A product keeps in `spread` the sum of the magnitudes of its factors' logarithms.
/// - An extreme keeps in `spread` the best that any other element could be within its slack, and in
///   `largest` the largest slack.
struct Accumulator {
  Number value;
  Whole index = 0;  ///< Of the extreme.
  double spread = 0;
  double squares = 0;
  double largest = 0;
};

struct Reduction {
  Reducer reducer = Reducer::Sum;
  DType type = DType::F32;  ///< Of the elements.

  bool seeks_maximum() const { return reducer == Reducer::Max || reducer == Reducer::ArgMax; }
  bool seeks_index() const { return reducer == Reducer::ArgMax || reducer == Reducer::ArgMin; }
  double merit(const Number& x) const {
    return (is_exact(type) ? static_cast<double>(x.whole) : x.re) * (seeks_maximum() ? 1 : -1);
  }

  Accumulator of(const Number& x, Whole index) const {
    const double size = size_of(x);
    if (reducer == Reducer::Sum)
      return {x, 0, size, size * size,
              x.re == rint(x.re) && x.im == rint(x.im) ? size : infinite()};
    if (reducer == Reducer::Prod) return {x, 0, size > 0 && is_finite(size) ? fabs(log2(size)) : 0};
    return {x, index, -infinite(), 0, x.slack};
  }

  bool beats(const Accumulator& a, const Accumulator& b) const {
    if (distance(type, a.value, b.value) == 0) return a.index < b.index;
    if (is_exact(type)) return (a.value.whole > b.value.whole) == seeks_maximum();
    return is_nan(a.value.re) || merit(a.value) > merit(b.value);
  }

  Accumulator merged(const Accumulator& a, const Accumulator& b) const {
    if (reducer != Reducer::Sum && reducer != Reducer::Prod) {
      Accumulator best = beats(a, b) ? a : b;
      const Number& other = beats(a, b) ? b.value : a.value;
      best.spread = fmax(fmax(a.spread, b.spread), merit(other) + other.slack);
      best.largest = fmax(a.largest, b.largest);
      return best;
    }
    const Number& x = a.value;
    const Number& y = b.value;
    Number value =
        reducer == Reducer::Sum && !is_exact(type)
            ? Number{x.re + y.re, x.im + y.im}
            : Pointwise{reducer == Reducer::Sum ? Op::Add : Op::Mul, type, type}.value(x, y);
    value.slack = x.slack + y.slack;
    if (reducer == Reducer::Prod && value.slack > 0) {
      value.slack =
          is_exact(type) ? infinite() : x.slack * (size_of(y) + y.slack) + y.slack * size_of(x);
    }
    if (is_nan(value.slack)) value.slack = infinite();
    return {value, 0, a.spread + b.spread, a.squares + b.squares, fmax(a.largest, b.largest)};
  }

  Number identity() const {
    if (reducer == Reducer::Sum) return {};
    if (reducer == Reducer::Prod) return is_exact(type) ? Number{0, 0, 1} : Number{1};
    return is_exact(type) ? Number{0, 0, seeks_maximum() ? lowest_of(type) : highest_of(type)}
                          : Number{seeks_maximum() ? -infinite() : infinite()};
  }

  /// Whether every partial sum is an integer that `f32` holds. Small terms of generated data cancel
  /// like a random walk, which is what lets a check miss no element of a billion.
  static bool sums_exactly(const Accumulator& sum) {
    constexpr double kExact = 0x1p24;
    if (sum.value.slack > 0 || !is_finite(sum.largest)) return false;
    return sum.spread < kExact ||
           (sum.largest <= 4 && size_of(sum.value) + 16 * sqrt(sum.squares) < kExact);
  }

  Number result(const Accumulator& total, Whole count) const {
    const auto n = static_cast<double>(count);
    Number element = total.value;
    if (seeks_index()) {
      const bool in_doubt = total.largest > 0 && (!is_finite(total.largest) ||
                                                  total.spread >= merit(element) - element.slack);
      return {0, 0, total.index, in_doubt ? n - 1 : 0};
    }
    if (reducer == Reducer::Max || reducer == Reducer::Min)
      return {element.re, 0, element.whole, total.largest};
    if (is_exact(type)) return element;
    const Format format = format_of(type);
    if (is_complex(type) && !is_finite(element.re + element.im)) {
      element.slack = infinite();
    } else if (reducer == Reducer::Prod) {
      element.slack +=
          is_finite(element.re) ? 2 * n * epsilon_of(type) * (size_of(element) + element.slack) : 0;
      if (total.spread > -format.lowest - 2)
        element.slack = infinite();  // Some order overflows or underflows.
    } else if (is_finite(element.re) && !sums_exactly(total)) {
      element.slack += total.spread > format.largest
                           ? infinite()
                           : (8 + fmin(n, 4096.0) / 16) * epsilon_of(type) * total.spread;
    }
    return element;
  }
};

}  // namespace redtune::reference
