// Checks stored kernels against the reference, for `verify`.
#pragma once

#include <string>
#include <vector>

#include "ir/stored/table.h"
#include "measure/reference/task_runner.h"

namespace redtune {

struct Verdict {
  i64 checks = 0;             ///< Pairs of an entry and a shape, compared with the reference.
  i64 batches = 0;            ///< Batch sizes, compared bit for bit.
  i64 entries_too_large = 0;  ///< Those with no valid shape within the limit on bytes.
  std::vector<std::string> problems;
  std::vector<std::string> unchecked;  ///< Invariant dims whose rows could not be told apart.
};

/// Checks every entry at its timed point and its edges, on ordinary and special values, and each
/// invariant dim at every size up to 4,096 and at the buckets' edges. Shapes with dims stay within
/// `most_bytes`. The table's binaries must be for the tasks' device.
Verdict verify_table(const Table& table, TaskRunner& tasks, i64 most_bytes);

}  // namespace redtune
