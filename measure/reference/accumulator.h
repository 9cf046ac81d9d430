// Reductions of cells, with the slack that any order of combining them may need.
#pragma once

#ifndef __CUDACC_RTC__
#include "measure/reference/pointwise.h"
#endif

namespace redtune::reference {

/// A reduction of at least one element.
struct Tally {
  Cell value;
  Whole index = 0;    ///< Of the extreme.
  double spread = 0;  ///< Sum: of the magnitudes. Prod: of the logarithms' magnitudes. Arg: the
                      ///< runner-up's best case.
  double squares = 0;
  double largest = 0;  ///< Sum: magnitude, or infinite if some term is not an integer. Arg: slack.
};

struct Reduction {
  Reducer reducer = Reducer::Sum;
  DType type = DType::F32;  ///< Of the elements.

  bool seeks_maximum() const { return reducer == Reducer::Max || reducer == Reducer::ArgMax; }
  bool seeks_index() const { return reducer == Reducer::ArgMax || reducer == Reducer::ArgMin; }
  double merit(const Cell& x) const {
    return (is_exact(type) ? static_cast<double>(x.whole) : x.re) * (seeks_maximum() ? 1 : -1);
  }

  Tally of(const Cell& x, Whole index) const {
    const double size = size_of(x);
    if (reducer == Reducer::Sum)
      return {x, 0, size, size * size,
              x.re == rint(x.re) && x.im == rint(x.im) ? size : infinite()};
    if (reducer == Reducer::Prod) return {x, 0, size > 0 && is_finite(size) ? fabs(log2(size)) : 0};
    return {x, index, -infinite(), 0, x.slack};
  }

  bool beats(const Tally& a, const Tally& b) const {
    if (distance(type, a.value, b.value) == 0) return a.index < b.index;
    if (is_exact(type)) return (a.value.whole > b.value.whole) == seeks_maximum();
    return is_nan(a.value.re) || merit(a.value) > merit(b.value);
  }

  Tally merged(const Tally& a, const Tally& b) const {
    if (reducer != Reducer::Sum && reducer != Reducer::Prod) {
      Tally best = beats(a, b) ? a : b;
      const Cell& other = beats(a, b) ? b.value : a.value;
      best.spread = fmax(fmax(a.spread, b.spread), merit(other) + other.slack);
      best.largest = fmax(a.largest, b.largest);
      return best;
    }
    const Cell& x = a.value;
    const Cell& y = b.value;
    Cell value =
        reducer == Reducer::Sum && !is_exact(type)
            ? Cell{x.re + y.re, x.im + y.im}
            : Pointwise{reducer == Reducer::Sum ? Op::Add : Op::Mul, type, type}.value(x, y);
    value.slack = x.slack + y.slack;
    if (reducer == Reducer::Prod && value.slack > 0) {
      value.slack =
          is_exact(type) ? infinite() : x.slack * (size_of(y) + y.slack) + y.slack * size_of(x);
    }
    if (is_nan(value.slack)) value.slack = infinite();
    return {value, 0, a.spread + b.spread, a.squares + b.squares, fmax(a.largest, b.largest)};
  }

  Cell identity() const {
    if (reducer == Reducer::Sum) return {};
    if (reducer == Reducer::Prod) return is_exact(type) ? Cell{0, 0, 1} : Cell{1};
    return is_exact(type) ? Cell{0, 0, seeks_maximum() ? lowest_of(type) : highest_of(type)}
                          : Cell{seeks_maximum() ? -infinite() : infinite()};
  }

  /// Whether every partial sum is an integer that `f32` holds. Small terms of generated data cancel
  /// like a random walk, which is what lets a check miss no element of a billion.
  static bool sums_exactly(const Tally& sum) {
    constexpr double kExact = 0x1p24;
    if (sum.value.slack > 0 || !is_finite(sum.largest)) return false;
    return sum.spread < kExact ||
           (sum.largest <= 4 && size_of(sum.value) + 16 * sqrt(sum.squares) < kExact);
  }

  Cell result(const Tally& tally, Whole count) const {
    const auto n = static_cast<double>(count);
    Cell cell = tally.value;
    if (seeks_index()) {
      const bool in_doubt = tally.largest > 0 &&
                            (!is_finite(tally.largest) || tally.spread >= merit(cell) - cell.slack);
      return {0, 0, tally.index, in_doubt ? n - 1 : 0};
    }
    if (reducer == Reducer::Max || reducer == Reducer::Min)
      return {cell.re, 0, cell.whole, tally.largest};
    if (is_exact(type)) return cell;
    const Format format = format_of(type);
    if (is_complex(type) && !is_finite(cell.re + cell.im)) {
      cell.slack = infinite();
    } else if (reducer == Reducer::Prod) {
      cell.slack +=
          is_finite(cell.re) ? 2 * n * epsilon_of(type) * (size_of(cell) + cell.slack) : 0;
      if (tally.spread > -format.lowest - 2)
        cell.slack = infinite();  // Some order overflows or underflows.
    } else if (is_finite(cell.re) && !sums_exactly(tally)) {
      cell.slack += tally.spread > format.largest
                        ? infinite()
                        : (8 + fmin(n, 4096.0) / 16) * epsilon_of(type) * tally.spread;
    }
    return cell;
  }
};

}  // namespace redtune::reference
