// Which part of a buffer each of a kernel's blocks touches. Offsets must be flat.
#pragma once

#include "ir/schedule/schedule.h"

namespace redtune {

/// Every so many `rows` touch only their own stretch of so many `elements`, one after the other.
struct Stretch {
  i64 rows = 1;
  i64 elements = 1;
  Expr end = 0;  ///< Of the last stretch.
};
std::optional<Stretch> stretch_of(const Schedule& schedule, const Kernel& kernel, BufferId buffer);

/// For a tiled kernel: the elements that each block has to itself. A single block has them all.
std::optional<i64> elements_of_block(const Schedule& schedule, const Kernel& kernel,
                                     BufferId buffer);

}  // namespace redtune
