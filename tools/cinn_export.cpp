#include "tools/cinn_export.h"

#include <algorithm>

#include "frontend/job.h"
#include "ir/schedule/access.h"
#include "rules/space.h"
#include "search/trial_runner.h"

namespace redtune {
namespace {

/// The kernel, if the schedule is one that reduces at most one R axis for at most one S axis.
const Kernel* expressible(const Schedule& schedule) {
  const Kernel& kernel = schedule.kernels.front();
  const bool plain = schedule.kernels.size() == 1 && kernel.kept.axes.size() <= 1 &&
                     kernel.swept.axes.size() == 1 &&
                     kernel.kept.vector * kernel.swept.vector == 1 &&
                     holds<combine::InBlock>(kernel.combine) &&
                     kernel.staging != Staging::FlatTile && kernel.group == 0;
  return plain && !schedule.values_of(kernel, Value::Kind::Reduce).empty() ? &kernel : nullptr;
}

CinnEntry entry_of(const Table& table, const Domain& domain, const Kernel& kernel) {
  CinnEntry entry{table.workload,       table.target.name, {}, kernel.threads() / kWarpSize,
                  kernel.swept.threads, kernel.kept.unroll};
  for (const auto& [loop, letter] : {std::pair(&kernel.kept, 'S'), std::pair(&kernel.swept, 'R')}) {
    if (!loop->axes.empty())
      entry.axes.push_back(
          {letter, bounds(loop->extent(), domain.bucket), !loop->extent().is_constant()});
  }
  if (kernel.kept_fastest()) std::ranges::reverse(entry.axes);
  return entry;
}

/// The configs that passed at any of the shapes at which `entry` was timed, the nearest to the
/// winner's time first.
std::vector<Config> configs_by_time(const Table& table, const Entry& entry,
                                    const std::vector<Trial>& trials) {
  std::multimap<double, const Config*> ranked;
  for (const Timing& timing : entry.timings) {
    const std::string point = table.signature.describe(timing.point);
    for (const Trial& trial : trials) {
      if (trial.time_us && trial.point == point)
        ranked.emplace(*trial.time_us / timing.time_us, &trial.config);
    }
  }
  std::vector<Config> configs;
  for (const auto& [slowdown, config] : ranked) configs.push_back(*config);
  return configs;
}

Config plainer(Config config) {
  config["vector_num"] = 1;
  config["grid_combine"] = "none";
  for (const char* name : {"flat_tile", "span_rows", "defer_inner"}) config[name] = "no";
  return config;
}

void export_table(const Database& database, const Table& table, CinnExport& result) {
  const Workload workload = parse_workload(table.workload, table.definition);
  const std::vector<Trial> trials = database.trials(study_of(table));
  std::vector<Bucket> done;
  size_t untried = 0;
  for (const Entry& entry : table.entries) {
    // CINN's buckets know no divisibility, so a bucket's first variant stands for all of it.
    if (entry.domain.general || std::ranges::count(done, entry.domain.bucket) > 0) continue;
    Space space(workload, table.target, entry.domain);
    const auto add = [&](const Policy& policy) {
      const std::optional<Candidate> candidate = space.try_build(policy);
      const Kernel* kernel = candidate ? expressible(candidate->schedule) : nullptr;
      if (kernel != nullptr) result.entries.push_back(entry_of(table, entry.domain, *kernel));
      return kernel != nullptr;
    };
    const bool tried =
        std::ranges::any_of(configs_by_time(table, entry, trials),
                            [&](const Config& config) { return add(exactly(config)); });
    if (!tried && !add(nearest_to(plainer(entry.config)))) continue;
    done.push_back(entry.domain.bucket);
    untried += tried ? 0 : 1;
  }
  if (done.empty()) {
    result.notes.push_back(fmt::format(
        "\"{}\" is left out: it is not one reduction over one S and one R axis", table.workload));
  } else if (untried > 0) {
    result.notes.push_back(
        fmt::format("\"{}\": in {} of {} buckets no trial fits CINN, so the winner's nearest tile "
                    "stands, untimed",
                    table.workload, untried, done.size()));
  }
}

}  // namespace

CinnExport export_for_cinn(const Database& database, const std::vector<Table>& tables) {
  CinnExport result;
  for (const Table& table : tables) export_table(database, table, result);
  return result;
}

}  // namespace redtune
