// Writes one kernel: its entry, and then one piece of code for each of its steps.
#pragma once

#include "codegen/module.h"

namespace redtune {

struct KernelText {
  std::string body;
  Expr shared_bytes = 0;
};

/// The other kernels of its launch.
enum class Company : std::uint8_t {
  None,
  Dealt,   ///< They have other blocks. This one finds its place in `block_x` and `block_y`.
  InTurn,  ///< They run before or after it in the same blocks.
};

KernelText write_kernel(const Schedule& schedule, const Kernel& kernel, Module& module,
                        Company company);

}  // namespace redtune
