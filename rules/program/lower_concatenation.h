// An element of a concatenation, which costs no kernel.
#pragma once

#include "rules/program/read_node.h"

namespace redtune {

/// Reads every piece at its nearest position, and picks one. Only the number of the block is
/// clamped: AutoInline splits the axis there, and a block's elements stay neighbours in memory.
ValueId lower_concatenation(Schedule& schedule, const Program& program, const Node& node, Shape at,
                            const ReadNode& read);

}  // namespace redtune
