// Which of a kernel's choices go together. Rules ask before they offer a choice, and
// rules/verify.cpp checks the kernels that result.
#pragma once

#include "ir/schedule/dataflow.h"

namespace redtune {

/// Why the generator cannot write `kernel`; empty if it can. Resources are not considered.
std::string illegality(const Schedule& schedule, const Kernel& kernel, const Dataflow& flow);

}  // namespace redtune
