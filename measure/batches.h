#pragma once

#include <string>
#include <vector>

#include "ir/workload.h"
#include "measure/reference/task_runner.h"
#include "runtime/operation.h"

namespace redtune {

/// Whether it is plain which elements belong to a row along `dim`: some output has an axis of just
/// that extent, and no input has one that is another formula of it.
bool has_plain_rows(const Signature& signature, size_t dim);

/// Launches `operation` at `whole`, and then on runs of its rows along `dim`: one run for each of
/// `sizes`, at changing positions, and some with misaligned pointers. Describes the first output
/// that differs by a bit from the same rows of the whole; empty if none does.
std::string compare_batches(TaskRunner& tasks, const Workload& workload, const Operation& operation,
                            const Point& whole, size_t dim, const std::vector<i64>& sizes);

}  // namespace redtune
