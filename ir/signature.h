// A workload as its callers see it: dims, arguments, and what the dims must satisfy.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/dtype.h"
#include "ir/expr.h"

namespace redtune {

inline constexpr size_t kMaxDims = 8;
inline constexpr size_t kMaxArguments = 64;
inline constexpr size_t kMaxRank = 16;
/// Of a tuned range's ends and of `multiple_of`, so that rounding one to the other cannot overflow.
inline constexpr i64 kMaxDimValue = i64{1} << 62;

/// A value for each dim, in the job's order.
using Point = std::vector<i64>;

struct Dim {
  std::string name;
  Range range;
  std::vector<i64> hot = {};
  i64 multiple_of = 1;
  bool invariant = false;
};

inline bool is_range_of_dim(Range range) {
  return 0 <= range.low && range.low <= range.high && range.high <= kMaxDimValue;
}

/// Test data that rises from 0 to `last`, in steps that go as exp(`skew` x normal).
struct OffsetData {
  Expr last;
  double skew = 1;
};

struct Argument {
  std::string name;
  DType type = DType::F32;
  Shape shape = {};
  Shape strides = {};
  i64 offset = 0;  ///< Elements from a 256-byte boundary to element 0, as tuned for.
  bool by_value = false;
  bool is_output = false;
  int in_place_of = -1;  ///< The input whose memory this output takes, if any.
  std::optional<std::pair<double, double>> values = {};  ///< Limits for generated data.
  std::optional<OffsetData> offsets = {};
};

/// Something that the dims must satisfy for the program to have a meaning.
struct Requirement {
  Expr nonnegative;
  std::string otherwise;
};

/// All that a caller must know to launch a workload.
struct Signature {
  std::vector<Dim> dims;
  std::vector<Argument> arguments;  ///< Inputs, then outputs.
  std::vector<Requirement> requirements;
  /// Whose order of summation the kernels keep, such as `pytorch 2.11`; empty if the search
  /// chooses.
  std::string order = {};

  size_t input_count() const;
  /// Whether an output takes the place of this input.
  bool is_replaced(size_t input) const;
  bool is_invariant() const;
  /// If so, its tables have no general kernel, and launches that no bucket admits are refused.
  bool is_ordered() const { return !order.empty(); }
  /// Whether release 1 could describe it: outputs in C order or in place, no prescribed order, and
  /// none of the later types.
  bool fits_version_1() const;
  /// The first requirement that `point` breaks, or null.
  const Requirement* broken_at(const Point& point) const;
  /// A point in the middle of the dims' ranges, on a logarithmic scale.
  Point middle() const;
  /// The bytes of all tensor arguments' elements, saturating.
  i64 bytes_at(const Point& point) const;

  /// Those of the inputs alone.
  i64 input_bytes_at(const Point& point) const;

  std::string describe(const Expr& e) const;
  /// Such as `f32[M, 4096]`.
  std::string describe(DType type, const Shape& shape) const;
  /// The same, or `f32` if it is passed by value.
  std::string describe(const Argument& argument) const;
  /// Such as `M=3 N=128`.
  std::string describe(const Point& point) const;
};

/// The lowest and highest element offsets that `argument` covers; `high < low` if it is empty.
Range span_at(const Argument& argument, const Point& point);

std::vector<i64> evaluate(const Shape& shape, const Point& point);

/// The geometric middle of `range`, rounded to `multiple` where the range allows.
i64 middle_of(Range range, i64 multiple);

}  // namespace redtune
