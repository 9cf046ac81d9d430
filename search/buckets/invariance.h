#pragma once

#include "search/buckets/bucket_search.h"

namespace redtune {

/// Finds the one order of summation that costs least over all of `bound`'s sites, and holds them
/// to it. `free` has searched the same grid without that constraint; its winners are the starting
/// points. `others` are the untimed and general spaces, which must be able to follow the order too.
Order choose_order(Survey& bound, Survey& free, const std::vector<Space*>& others,
                   Clock::time_point deadline);

}  // namespace redtune
