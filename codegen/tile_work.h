#pragma once

#include "codegen/kernel_context.h"

namespace redtune {

/// What `sweep` does with one loaded span: the pointwise work, group reductions, stores, and the
/// update of its reducers. Vectors past the row's end never reach a reducer, so nothing is padded.
void write_tile_work(KernelContext& context, const Sweep& sweep, const TileSpan& span);

}  // namespace redtune
