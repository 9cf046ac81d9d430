// The figures by which `tune` and `report` sum up a table.
#pragma once

#include <cmath>
#include <optional>

#include "ir/stored/table.h"

namespace redtune {

class GeometricMean {
 public:
  /// Skips what has no logarithm.
  void add(double value) {
    if (value <= 0 || !std::isfinite(value)) return;
    sum_ += std::log(value);
    ++count_;
  }
  std::optional<double> value() const {
    return count_ == 0 ? std::nullopt : std::optional(std::exp(sum_ / count_));
  }

 private:
  double sum_ = 0;
  int count_ = 0;
};

/// A table's figures, as geometric means over its timed shapes.
struct Summary {
  std::optional<double> time_us;
  std::optional<double> bandwidth_gbs;
  std::optional<double> over_floor;
  std::optional<double> gain;  ///< Over CINN's default.
};

Summary summarize(const Table& table);

}  // namespace redtune
