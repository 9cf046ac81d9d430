// When a kernel may write an output over the input whose place it takes.
#pragma once

#include "ir/schedule/schedule.h"

namespace redtune {

bool is_read_after(const Schedule& schedule, size_t k, BufferId input);

/// Whether the kernel reads each element of the store's input only in the thread that replaces it.
bool replaces_own_elements(const Schedule& schedule, const Kernel& kernel, const Store& store);

}  // namespace redtune
