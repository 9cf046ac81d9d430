// Which part of a buffer each of a kernel's blocks touches, and what can so stay in shared memory
// for the kernels that follow it. Offsets must be flat.
#pragma once

#include <map>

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

/// The shared memory of a launch whose kernels follow each other. Each kernel's own part begins
/// at offset 0, and the temporaries lie after the largest.
struct JointLayout {
  struct Place {
    i64 offset = 0;
    i64 elements = 0;
  };

  std::map<BufferId, Place> temporaries;  ///< Those that fit, and that no later launch reads.
  i64 bytes = 0;
};
JointLayout joint_layout(const Schedule& schedule, std::span<const Kernel> kernels);

}  // namespace redtune
