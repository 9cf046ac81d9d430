#include "runtime/library.h"

#include <fmt/format.h>

#include <cstdlib>

#include "database/bundle.h"
#include "support/environment.h"
#include "support/error.h"

namespace redtune {

bool can_run(const Target& gpu, const Target& tuned_for) {
  return gpu.arch / 10 == tuned_for.arch / 10 && gpu.arch >= tuned_for.arch &&
         gpu.shared_per_block >= tuned_for.shared_per_block &&
         gpu.max_cluster >= tuned_for.max_cluster;
}

bool is_nearer(const Target& gpu, const Target& a, const Target& b) {
  const auto distance = [&](const Target& t) {
    return std::tuple(t.name != gpu.name, gpu.arch - t.arch, std::abs(t.sm_count - gpu.sm_count),
                      t.name);
  };
  return distance(a) < distance(b);
}

std::vector<Table> tables_that_run_on(std::vector<Table> tables, const Target& gpu) {
  std::optional<Target> nearest;
  for (const Table& table : tables) {
    if (can_run(gpu, table.target) && (!nearest || is_nearer(gpu, table.target, *nearest)))
      nearest = table.target;
  }
  if (!nearest && !tables.empty()) {
    throw InputError(
        "the kernels were tuned for {}, and cannot run on \"{}\" (sm_{}); tune on this GPU",
        list_targets(tables), gpu.name, gpu.arch);
  }
  return tables_for(std::move(tables), nearest.value_or(gpu).name);
}

Library::Library(const std::filesystem::path& path, std::unique_ptr<Device> device)
    : Library(read_tables(path), std::move(device)) {}

Library::Library(const std::filesystem::path& path, const std::string& target)
    : Library(read_tables(path), target) {}

Library::Library(std::vector<Table> tables, std::unique_ptr<Device> device)
    : device_(std::move(device)) {
  for (Table& table : tables_that_run_on(std::move(tables), device_->target())) {
    operations_.push_back(std::make_unique<Operation>(std::move(table), device_.get()));
  }
  const std::string record = environment_variable("REDTUNE_RECORD");
  if (record.empty()) return;
  log_ = std::make_unique<ShapeLog>(record);
  for (const auto& operation : operations_) {
    if (!operation->table().signature.dims.empty()) operation->record_into(*log_);
  }
}

Library::Library(std::vector<Table> tables, const std::string& target) {
  for (Table& table : tables_for(std::move(tables), target))
    operations_.push_back(std::make_unique<Operation>(std::move(table), nullptr));
}

const Operation& Library::find(const std::string& workload) const {
  constexpr size_t kMostListed = 12;
  std::vector<std::string> names;
  for (const auto& operation : operations_) {
    if (operation->table().workload == workload) return *operation;
    if (names.size() < kMostListed) names.push_back(operation->table().workload);
  }
  throw InputError("no workload is named \"{}\" for {}; there are {}{}", workload, tuned_for().name,
                   fmt::join(names, ", "), operations_.size() > kMostListed ? " and more" : "");
}

}  // namespace redtune
