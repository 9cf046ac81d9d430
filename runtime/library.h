// An open database or bundle, and the choice of its tables for a GPU.
#pragma once

#include <filesystem>

#include "runtime/operation.h"

namespace redtune {

/// The operations of one database or bundle for one GPU. The file is read once, here.
class Library {
 public:
  /// To launch. Takes the tables tuned on this model of GPU, or else those of the nearest model
  /// whose kernels this one can run.
  Library(const std::filesystem::path& path, std::unique_ptr<Device> device);
  /// To look up only. An empty `target` means the file's only one.
  Library(const std::filesystem::path& path, const std::string& target);
  /// The same two, for tables that have been read.
  Library(std::vector<Table> tables, std::unique_ptr<Device> device);
  Library(std::vector<Table> tables, const std::string& target);

  /// Throws InputError, listing the names that there are.
  const Operation& find(const std::string& workload) const;
  const std::vector<std::unique_ptr<Operation>>& operations() const { return operations_; }

  /// The GPU that the tables were tuned for.
  const Target& tuned_for() const { return operations_.front()->table().target; }
  bool is_exact_match() const { return !device_ || device_->target().name == tuned_for().name; }

 private:
  std::unique_ptr<Device> device_;
  std::vector<std::unique_ptr<Operation>> operations_;
  std::unique_ptr<ShapeLog> log_;
};

/// A cubin runs on its own major architecture, from its minor version on.
bool can_run(const Target& gpu, const Target& tuned_for);
/// Whether `gpu` would rather take the tables tuned for `a` than those for `b`.
bool is_nearer(const Target& gpu, const Target& a, const Target& b);

/// The tables that Library would take for `gpu`. Throws InputError if it can run none.
std::vector<Table> tables_that_run_on(std::vector<Table> tables, const Target& gpu);

}  // namespace redtune
