// The stores that follow a kernel's sweeps: of each row's results, its ranks, or the columns'.
#pragma once

#include "codegen/kernel_context.h"
#include "codegen/row_values.h"

namespace redtune {

void write_row_stores(KernelContext& context, RowValues& row_values,
                      const std::vector<Store>& stores);
/// In place, a rank's thread reads all that it needs before it writes.
void write_rank_stores(KernelContext& context, const RowValues& row_values,
                       const std::vector<Store>& stores);
/// `span` is the thread's one tile.
void write_column_stores(KernelContext& context, const TileSpan& span,
                         const std::vector<Store>& stores);

}  // namespace redtune
