// Code for the scans and the TopK, on which a row's threads work together within a sweep.
#pragma once

#include "codegen/kernel_context.h"

namespace redtune {

/// Takes the ticket that gives a block which looks back its place in the grid.
void write_turn(KernelContext& context, const scans::LookBack& tree);

/// Declares what carries a scan from tile to tile, under the name that `scanner` gives.
void declare_scanner(KernelContext& context, ValueId scan);
std::string scanner(const KernelContext& context, ValueId scan);

void declare_list(KernelContext& context, ValueId list);
/// Leaves its ranks at the front.
void finish_list(KernelContext& context, ValueId list);

}  // namespace redtune
