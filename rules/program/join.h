#pragma once

#include "ir/schedule/schedule.h"

namespace redtune {

/// Where a guest kernel's work lands in its host.
enum class Join : std::uint8_t {
  Epilogue,     ///< Pointwise work on the host's results.
  Sweep,        ///< Work on the same rows and the same elements.
  Group,        ///< A reduction over short runs of the host's rows.
  Column,       ///< A reduction across the host's rows.
  BatchColumn,  ///< The same for each batch of the host's rows apart.
};

/// One kernel that does the work of both, if they touch the same data and `guest`'s axes can be
/// laid over `host`'s. It still stores the temporaries that passed between them.
/// `wanted` is asked first, since building that kernel is the dear part.
std::optional<Kernel> join(Schedule& schedule, Kernel host, Kernel guest,
                           const std::function<bool(Join)>& wanted);

}  // namespace redtune
