// Turns the searched grid into a table's buckets, by joining cells that the same code serves.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "search/buckets/bucket_search.h"

namespace redtune {

/// A schedule that may serve a variant of a bucket.
struct Contender {
  Build build;
  std::vector<Timing> timings = {};  ///< The first is at the build's typical point.
  double regret = 1;                 ///< The most that it loses to a cell's winner, as a factor.
};

struct Region {
  Bucket bucket;
  /// For each variant, the schedules that are about as fast as the winner throughout; best first.
  std::array<std::vector<Contender>, kVariants> variants;
};

/// One region for each cell. A variant that was not timed takes the nearest timed one's schedule.
std::vector<Region> regions_of(const Workload& workload, const BucketGrid& grid,
                               BucketSearch& buckets, const OrderConstraint& order,
                               TrialRunner& runner);

/// Joins neighbouring regions wherever the very same code serves both, so that an edge remains
/// only where another schedule really wins.
std::vector<Region> join_regions(const Workload& workload, const BucketGrid& grid,
                                 std::vector<Region> regions, TrialRunner& runner);

}  // namespace redtune
