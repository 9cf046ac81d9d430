// How the parts of the lowering get at their operands.
#pragma once

#include <functional>

#include "ir/program.h"
#include "ir/schedule/schedule.h"

namespace redtune {

/// Gives the element at an index of a node that has been lowered.
using ReadNode = std::function<ValueId(NodeId, const Shape&)>;

}  // namespace redtune
