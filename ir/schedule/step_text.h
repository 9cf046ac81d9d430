// A kernel's steps in words.
#pragma once

#include "ir/schedule/steps.h"

namespace redtune {

/// Such as `cluster`; empty for a combine within one block.
std::string_view name_of(const Combine& across);

/// One line for each step, as `explain` shows them.
std::string print_steps(const LoweredKernel& lowered);

/// Equal for two kernels of one program only if they round every result alike. Empty for a kernel
/// that reduces nothing.
std::string summation_order(const LoweredKernel& lowered);

}  // namespace redtune
