#pragma once

// The grid of small buckets from which the search starts.

#include <array>
#include <optional>
#include <vector>

#include "ir/domain.h"
#include "search/options.h"

namespace redtune {

/// A bucket's launches fall into those whose rows are whole vectors, and the rest.
inline constexpr size_t kVariants = 2;

struct Variant {
  Domain domain;
  bool timed = false;  ///< Its typical point is valid, and within the limit on size.
  double share = 0;    ///< Of the recorded launches.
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

  /// How unlike the best schedules at two points may be expected to be.
  double distance(const Point& a, const Point& b) const;
};

/// Cuts each dim at powers of two, as finely as gives at most `most_timed` variants to time.
BucketGrid make_grid(const Signature& signature, const ShapeWeights& shapes, i64 most_timed,
                     i64 most_bytes);

/// The domain in which tuning would first search for `point`.
Domain domain_around(const Signature& signature, const Point& point);

/// Up to four valid points that lie a little inside the corners of a bucket, and are not typical.
std::vector<Point> inner_corners(const Signature& signature, const Domain& domain);

/// Valid points of at most `most_bytes` that reach the domain's low and high edge in every dim.
std::vector<Point> edge_points(const Signature& signature, const Domain& domain, i64 most_bytes);

}  // namespace redtune
