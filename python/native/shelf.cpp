#include "python/native/shelf.h"

#include "database/bundle.h"
#include "database/database.h"
#include "frontend/job.h"
#include "ir/stored/json.h"
#include "runtime/library.h"

namespace redtune {
namespace {

/// What a workload computes, whatever sizes it is tuned for.
Json without_ranges(const std::string& definition) {
  Json json = Json::parse(definition);
  for (Json& dim : json["dims"]) dim = Json(dim["name"]);
  return json;
}

}  // namespace

Shelf::Shelf(std::filesystem::path path, std::shared_ptr<GraphGpu> gpu,
             const std::string& cpu_target)
    : path_(std::move(path)), gpu_(std::move(gpu)) {
  const Target target = gpu_ ? gpu_->device().target() : find_target(cpu_target);
  for (Table& table : read_tables(path_)) {
    if (table.target.name != target.name && !(gpu_ && can_run(target, table.target))) continue;
    const auto [held, fresh] = tables_.try_emplace(table.workload, table);
    if (!fresh && is_nearer(target, table.target, held->second.target))
      held->second = std::move(table);
  }
}

const Table* Shelf::find(const std::string& name, const std::string& workload) const {
  const auto found = tables_.find(name);
  if (found == tables_.end()) return nullptr;
  const Table& table = found->second;
  return without_ranges(table.definition) ==
                 without_ranges(parse_workload(name, workload).definition)
             ? &table
             : nullptr;
}

bool Shelf::is_measured_here(const Table& table) const {
  return gpu_ && table.basis() == Basis::Measured &&
         table.target.name == gpu_->device().target().name;
}

std::unique_ptr<GraphOp> Shelf::load(const std::string& name, nb::object framework) const {
  const Table& table = tables_.at(name);
  return gpu_ ? graph_op_on_gpu(table, gpu_, std::move(framework))
              : graph_op_on_cpu(table, std::move(framework));
}

void Shelf::store(const std::string& name, ContestTimes contest) {
  Table& table = tables_.at(name);
  table.contest = contest;
  Database(path_, Database::Mode::Write).add_contest(table, contest);
}

}  // namespace redtune
