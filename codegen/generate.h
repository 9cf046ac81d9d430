#pragma once

#include <set>
#include <string>
#include <vector>

#include "ir/schedule/schedule.h"
#include "ir/stored/plan.h"

namespace redtune {

/// The parts of the prelude that only some kernels need, in the order in which a source has them.
enum class Extra : std::uint8_t {
  Staging,
  Complex,
  Tuples,
  Compensation,
  Cluster,
  AcrossBlocks,
  SharedLaunch,
  Exchange,
  Scan,
  Histogram,
  Sorting,
  TopK,
  Chains
};

enum class Platform : std::uint8_t { Gpu, Cpu };

struct Generated {
  Plan plan;
  std::string index_type;
  std::vector<std::string> kernels;  ///< CUDA C++, one for each of the plan's launches.
  std::set<Extra> extras;

  /// Puts `redtune_WORKLOAD_` before each kernel's name, for people to find it in a profiler.
  void name_after(const std::string& workload);
  /// The kernels together, without the prelude.
  std::string listing() const;
  /// A whole translation unit. Only the prelude's primitives differ between the platforms.
  std::string source(Platform platform) const;
  /// The same with one kernel alone.
  std::string source(Platform platform, size_t kernel) const;
};

/// Writes the kernels of a schedule that all rules have been applied to.
Generated generate(const Schedule& schedule);

}  // namespace redtune
