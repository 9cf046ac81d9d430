// Recognises the programs for which `op(x, x)` needs no copy of `x`.
#pragma once

#include "ir/stored/table.h"

namespace redtune {

/// Whether the one output is in place, and reads inputs of its shape only at its own position.
bool is_elementwise_in_place(const Table& table);

}  // namespace redtune
