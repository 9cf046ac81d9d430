// Leaves a kernel's partial results to a second kernel, which merges them.
#pragma once

#include "ir/schedule/schedule.h"

namespace redtune {

/// Makes kernel `k` store the states of its reductions at `level`, one for each position of `part`,
/// and inserts a kernel after it that merges them and makes the stores of that level.
/// `results` are the axes of those stores, and `room` bounds the number of states.
void merge_in_second_kernel(Schedule& schedule, size_t k, Level level, const Loop& results,
                            const Axis& part, const Expr& room);

/// The same for the lists of a TopK, of which there are at most `room`, each with so many `ranks`.
void select_in_second_kernel(Schedule& schedule, size_t k, const Axis& part, const Expr& room,
                             i64 ranks);

/// The heart of merge_in_second_kernel: `first` stores its states at `index` of temporaries of this
/// `shape`, and `second` takes over its stores of `level`.
void pass_states(Schedule& schedule, Kernel& first, Kernel& second, Level level, const Shape& shape,
                 const Shape& index);

}  // namespace redtune
