// Picks the one order of summation that all buckets of an invariant workload use.
#pragma once

#include "search/buckets/bucket_search.h"

namespace redtune {

/// Finds the one order of summation that costs least over all of `bound`'s tasks, and holds them
/// to it. `free` has searched the same grid without that constraint; its winners are the starting
/// points. `others` are the untimed and general spaces, which must be able to follow the order too.
OrderConstraint choose_order(BucketSearch& bound, BucketSearch& free,
                             const std::vector<Space*>& others, Clock::time_point deadline);

}  // namespace redtune
