// An element of a gather, whose place along one axis comes from data.
#pragma once

#include <optional>

#include "rules/program/read_node.h"

namespace redtune {

/// A negative place counts from the end, and one outside the axis gives 0. Places that are sure to
/// lie inside are not checked.
ValueId lower_gather(Schedule& schedule, const Program& program, const Node& node, Shape at,
                     const ReadNode& read);

/// The offsets of the runs whose results `node` gives to each of their places, if it does.
std::optional<NodeId> offsets_spread_by(const Program& program, const Node& node);

}  // namespace redtune
