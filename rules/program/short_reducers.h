// Reducers over a handful of values, written out as pointwise arithmetic.
#pragma once

#include "ir/schedule/schedule.h"

namespace redtune {

/// The fields of the state that `reducer` has after taking `elements`, of which there is at least
/// one. `positions` are theirs, for a reducer that finds an index.
std::vector<ValueId> write_out(Schedule& schedule, Reducer reducer,
                               const std::vector<ValueId>& elements,
                               const std::vector<ValueId>& positions);

}  // namespace redtune
