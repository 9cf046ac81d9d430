// Which of a kernel's choices go together. Rules ask before they offer one, and `verify`
// afterwards.
#pragma once

#include "ir/schedule/dataflow.h"

namespace redtune {

/// Why the generator cannot write `kernel`; empty if it can. Resources are not considered.
std::string illegality(const Schedule& schedule, const Kernel& kernel, const Dataflow& flow);

}  // namespace redtune
