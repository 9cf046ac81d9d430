// The shapes of a domain at which to time, predict and check its kernels.
#pragma once

#include <optional>
#include <vector>

#include "ir/domain.h"

namespace redtune {

/// Past this size only bandwidth counts, so a smaller point of the same cell is quicker to time.
inline constexpr i64 kSaturatingBytes = 128 << 20;

/// Whether the point meets the program's requirements, with tensors of at most `most_bytes`.
bool is_runnable(const Signature& signature, const Point& point, i64 most_bytes);

/// How many doublings lie between two sizes, of which either may be 0.
double doublings_apart(i64 a, i64 b);

/// The multiple in `range` that lies about `share` of the way up, on a logarithmic scale.
std::optional<i64> part_way(Range range, i64 multiple, double share);

/// Raises the dims that are strides until rows no longer overlap, where the domain allows. Rows
/// that overlap would be timed from the cache.
void separate_rows(const Signature& signature, const Domain& domain, Point& point);

/// `wanted` if it meets the program's requirements, or else a point of the domain near it that
/// does. Such points may be sparse: `x.reshape(-1, 768)` leaves one in 768. Nothing if a bounded
/// search finds none.
std::optional<Point> valid_point_near(const Signature& signature, const Domain& domain,
                                      const Point& wanted);

/// Up to four valid points that lie a little inside the corners of a bucket, and are not typical.
std::vector<Point> inner_corners(const Signature& signature, const Domain& domain);

/// The smallest and largest of those that are quick to time. None if they lie so near the typical
/// point that its winner will do for them.
std::vector<Point> distant_ends(const Signature& signature, const Domain& domain, i64 most_bytes);

/// The valid points of at most `most_bytes` that are nearest to the domain's low and high edge in
/// every dim.
std::vector<Point> edge_points(const Signature& signature, const Domain& domain, i64 most_bytes);

}  // namespace redtune
