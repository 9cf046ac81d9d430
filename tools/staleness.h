// Tells which stored kernels predate a numerical fix, for `query`, `report` and `diff`.
#pragma once

#include "ir/stored/table.h"

namespace redtune {

/// Whether the table's cubins lack a numerical fix that their configs would get today. They still
/// launch, but some results differ from those of kernels compiled now.
bool has_stale_arithmetic(const Table& table);

}  // namespace redtune
