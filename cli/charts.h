// The report's pictures, as inline SVG.
#pragma once

#include <vector>

#include "cli/html.h"
#include "database/database.h"

namespace redtune {

/// The buckets over the first two dims, coloured by how far each is from the floor.
Html bucket_map(const Table& table);

/// Every trial's time over the best at its shape, and the best so far, in the order of the search.
Html progress_chart(const std::vector<Trial>& trials);

}  // namespace redtune
