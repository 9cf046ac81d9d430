#pragma once

#include <set>
#include <string>

#include "ir/plan.h"
#include "ir/schedule.h"

namespace redtune {

/// The parts of the prelude that only some kernels need.
enum class Extra : std::uint8_t { Staging, Complex, Tuples, Cluster, LastBlock };

enum class Platform : std::uint8_t { Gpu, Cpu };

struct Generated {
  Plan plan;
  std::string kernels;  ///< CUDA C++, without the prelude.
  std::set<Extra> extras;

  /// A whole translation unit. Only the prelude's primitives differ between the platforms.
  std::string source(Platform platform) const;
};

/// Writes the kernels of a schedule that all rules have been applied to.
Generated generate(const Schedule& schedule);

}  // namespace redtune
