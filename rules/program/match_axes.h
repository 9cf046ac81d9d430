// Lays the axes of a guest kernel over those of its host, which is the first step of joining them.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/schedule/schedule.h"

namespace redtune {

/// Each kernel's offset into a buffer that both touch.
struct Link {
  Expr host;
  Expr guest;
};

struct AxisMatch {
  std::vector<Link> links;    ///< Those through temporaries come first.
  std::map<int, Axis> image;  ///< The host's axis for each of the guest's.
  bool loose = false;         ///< Some of the host's kept axes were paired by their lengths alone.
};

/// Its kept axes, and then its swept ones.
std::vector<Axis> axes_of(const Kernel& kernel);

/// Pairs axes by their strides in shared buffers, and the rest by their lengths. It may split axes
/// of either kernel. Nothing if they share no buffer, or an axis of the guest's is left over.
std::optional<AxisMatch> match_axes(Schedule& schedule, Kernel& host, Kernel& guest);

}  // namespace redtune
