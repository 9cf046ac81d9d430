#include "cli/selection.h"

#include "cli/common.h"
#include "runtime/operation.h"
#include "search/buckets/grid.h"
#include "search/recompile.h"

namespace redtune {

std::optional<Table> stored_table(const Request& request, const Workload& workload) {
  if (request.database.empty()) return std::nullopt;
  const std::vector<Table> tables = tables_for_target(request);
  const Table& table = table_named(tables, workload.name);
  if (table.definition != workload.definition) {
    throw InputError("\"{}\" has changed since it was tuned into {}; tune it again", workload.name,
                     request.database);
  }
  return table;
}

Selection select_schedule(const Request& request, const Workload& workload, const Target& target,
                          const std::optional<Table>& table, const Point& point) {
  if (const Requirement* broken = workload.signature.broken_at(point)) {
    throw InputError("{} at {}: {}", workload.name, workload.signature.describe(point),
                     broken->otherwise);
  }
  if (table) {
    const Entry& entry = table->entries[Operation(*table, nullptr).select(point.data())];
    return {entry.domain, config_to_follow(workload, *table, entry)};
  }
  Space space(workload, target, domain_around(workload.signature, point));
  Random random(request.random_schedule.value_or(0));
  return {space.domain(), request.random_schedule ? space.sample(random).config
                                                  : first_pick(space, chosen_model(request))};
}

}  // namespace redtune
