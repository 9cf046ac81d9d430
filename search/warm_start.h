// Starting points for a search, from the winners of earlier ones.
#pragma once

#include <vector>

#include "ir/stored/table.h"
#include "ir/workload.h"

namespace redtune {

/// What a database's measured tables already know about a workload: its own winners, and those of
/// the same program at other shapes and types. The workload and the tables must outlive it.
class WarmStart {
 public:
  /// Knows nothing.
  WarmStart() = default;
  WarmStart(const Workload& workload, const Target& target, const std::vector<Table>& tables);

  /// The workload's current winner at `point`.
  std::optional<Config> incumbent(const Point& point) const;
  /// The other workloads' winners that were timed on the most similar inputs.
  std::vector<Config> near(const Point& point, size_t count) const;

 private:
  const Signature* signature_ = nullptr;
  const Table* own_ = nullptr;
  std::vector<const Table*> others_;
};

/// The first `count` configs, without repeats.
std::vector<Config> first_distinct(const std::multimap<double, const Config*>& ranked,
                                   size_t count);

}  // namespace redtune
