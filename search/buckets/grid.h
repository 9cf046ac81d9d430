// The grid of small buckets from which the search starts.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "ir/domain.h"
#include "search/options.h"

namespace redtune {

/// What the difference between a cell's two variants adds to BucketGrid::distance.
inline constexpr double kOtherVariantDistance = 4;

/// A bucket's launches fall into those whose rows are whole vectors, and the rest.
inline constexpr size_t kVariants = 2;

struct Variant {
  Domain domain;
  /// Whether it is searched, at its typical point. If not, it takes a neighbour's schedule.
  bool timed = false;
  double share = 0;  ///< Its fraction of the recorded launches.
};

struct Cell {
  Bucket bucket;
  /// In the order in which they are tried.
  std::array<std::optional<Variant>, kVariants> variants;
};

struct BucketGrid {
  std::vector<Cell> cells;            ///< They cover the dims' ranges exactly.
  std::vector<std::vector<i64>> hot;  ///< For each dim, the values that keep buckets of their own.
  std::vector<bool> shapes_rows;      ///< For each dim, whether it sets a length or stride of rows.
  i64 most_bytes = kMaxI64;           ///< No shape with larger tensors is run.

  /// How unlike the best schedules at two points may be expected to be.
  double distance(const Point& a, const Point& b) const;
  /// The number of variants that are to be searched.
  i64 timed() const;
  /// Leaves only `count` of them timed: those that are launched most, and are most unlike.
  void thin_out(i64 count);
};

/// Cuts each dim at powers of two, as finely as gives at most `most_timed` variants to time. Hot
/// values get their own cells in any case, and so may make more.
BucketGrid make_grid(const Signature& signature, const ShapeWeights& shapes, i64 most_timed,
                     i64 most_bytes);

/// A cell for each of the domains, which must not be joined.
BucketGrid grid_of(const Signature& signature, const std::vector<Domain>& domains, i64 most_bytes);

/// The domain in which tuning would first search for `point`.
Domain domain_around(const Signature& signature, const Point& point);

}  // namespace redtune
