// Which schedule `run` and `explain` use.
#pragma once

#include <optional>
#include <string>

#include "cli/commands.h"
#include "ir/stored/table.h"
#include "rules/space.h"

namespace redtune {

/// The schedule that `run` and `explain` take for one shape.
struct Selection {
  Domain domain;
  Config config;
};

/// With `--db`, the workload's table, which must have been tuned for this very definition.
std::optional<Table> stored_table(const Request& request, const Workload& workload);

/// The stored winner, a random schedule, or the default one, as the request says.
Selection select_schedule(const Request& request, const Workload& workload, const Target& target,
                          const std::optional<Table>& table, const Point& point);

}  // namespace redtune
