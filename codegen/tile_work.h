#pragma once

#include "codegen/kernel_context.h"

namespace redtune {

/// What `sweep` does with one loaded piece: the pointwise work, group reductions, stores, and the
/// update of its reducers. Vectors past the row's end never reach a reducer, so nothing is padded.
void write_tile_work(Frame& frame, const Sweep& sweep, const Piece& piece);

}  // namespace redtune
