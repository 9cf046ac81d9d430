// Evaluates a plan's formulas at launch, where walking an Expr would be too slow.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "ir/expr.h"

namespace redtune {

/// Expressions over dims, flattened into one straight run of steps that shares what they share.
/// Running it takes nanoseconds and no allocation.
class ExprProgram {
 public:
  static constexpr size_t kCapacity = 1024;
  using Slots = std::array<i64, kCapacity>;

  /// The slot that will hold `e`.
  int add(const Expr& e);
  /// Returns false if a value overflows 64 bits.
  bool run(const i64* dims, Slots& slots) const;

 private:
  enum class Code : std::uint8_t { Dim, Constant, AddScaled, Multiply, Divide, Shift, Min, Max };

  struct Step {
    Code code = Code::Constant;
    int a = 0;
    int b = 0;
    i64 number = 0;
  };

  int append(Step step);
  int add(const Atom& atom);
  int add_product(std::span<const Atom> factors);

  std::vector<Step> steps_;
  std::map<Expr, int> slots_;
};

}  // namespace redtune
