// What a kernel does before its first step.
#pragma once

#include "codegen/placement.h"

namespace redtune {

/// Names the block's threads and the temporaries, waits for the kernel before, and finds the
/// thread's place.
void write_entry(KernelContext& context, Placement& placement);

}  // namespace redtune
