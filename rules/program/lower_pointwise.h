// An element of a pointwise node. Where rounding may differ from the program's, it is settled here,
// so that every schedule rounds alike.
#pragma once

#include <optional>
#include <vector>

#include "rules/program/read_node.h"

namespace redtune {

class PointwiseLowering {
 public:
  /// `live` are the nodes that the outputs need, operands first.
  PointwiseLowering(const Program& program, const std::vector<NodeId>& live, Schedule& schedule,
                    ReadNode read);

  ValueId element(NodeId id, const Shape& at);

 private:
  std::optional<ValueId> fused_multiply_add(const Node& node, const Shape& at);
  bool shares_divisor(NodeId id) const;

  const Program& program_;
  Schedule& schedule_;
  ReadNode read_;
  std::vector<int> users_;
  /// For each node, whether a discontinuous one depends on it. It is then rounded as written.
  std::vector<bool> feeds_a_jump_;
};

}  // namespace redtune
