#include "rules/program/lower_concatenation.h"

#include <algorithm>
#include <numeric>

namespace redtune {
namespace {

/// The longest block of positions that no border between pieces of these extents cuts.
Expr common_block(const Shape& extents) {
  if (std::ranges::all_of(extents,
                          [&](const Expr& e) { return exact_div(e, extents[0]).has_value(); }))
    return extents[0];
  i64 block = 0;
  for (const Expr& extent : extents) {
    block = std::gcd(block, extent.constant_term());
    for (const Term& term : extent.terms()) block = std::gcd(block, term.coefficient);
  }
  return block;
}

/// Shortens a block of `node`'s axis until it nests with the groups into which reshapes cut that
/// axis, as a group norm's do. Otherwise a split into blocks would rule out the one into groups.
i64 nested_with_groups(const Program& program, const Node& node, i64 block) {
  const Expr step = dense_strides(node.shape)[node.axes[0]];
  for (const NodeId id : program.nodes.reachable(program.outputs)) {
    const Node& other = program.nodes[id];
    if (other.kind != Node::Kind::Reshape || product(other.shape) != product(node.shape)) continue;
    for (const Expr& stride : dense_strides(other.shape)) {
      const Expr group = exact_div(stride, step).value_or(0);
      if (group.is_constant() && group != 0 && block % group.constant_term() != 0)
        block = std::gcd(block, group.constant_term());
    }
  }
  return block;
}

/// Whether a launch may find nothing there. All buckets get one answer, and so the same kernels.
/// An invariant workload's must also agree with its general kernel.
bool may_be_empty(const Schedule& schedule, const Expr& extent) {
  const Signature& signature = *schedule.signature;
  if (surely_nonnegative(extent - 1)) return false;
  return signature.is_invariant() || schedule.domain.lowest(extent) < 1 ||
         Domain::tuned(signature).lowest(extent) < 1;
}

/// The nearest position in [0, extent). If there may be none, it counts as read from data, for
/// the generator guards such loads.
Expr nearest_within(Schedule& schedule, const Expr& position, const Expr& extent) {
  if (extent == 1) return 0;
  const Expr nearest = max(min(position, extent - 1), 0);
  return may_be_empty(schedule, extent) ? Expr::data(schedule.index(DType::I64, nearest), extent)
                                        : nearest;
}

ValueId is_below(Schedule& schedule, const Expr& a, const Expr& b) {
  return schedule.compute(Op::Less, DType::Bool,
                          {schedule.index(DType::I64, a), schedule.index(DType::I64, b)});
}

}  // namespace

ValueId lower_concatenation(Schedule& schedule, const Program& program, const Node& node, Shape at,
                            const ReadNode& read) {
  const int axis = node.axes[0];
  Shape extents;
  for (const NodeId piece : node.operands) extents.push_back(program.nodes[piece].shape[axis]);
  Expr length = common_block(extents);
  if (length.is_constant()) length = nested_with_groups(program, node, length.constant_term());
  const Expr block = floor_div(at[axis], length);
  const Expr within = mod(at[axis], length);
  ValueId chosen = 0;
  Expr first = 0;
  for (size_t i = 0; i < extents.size(); ++i) {
    const Expr count = floor_div(extents[i], length);
    at[axis] = nearest_within(schedule, block - first, count) * length + within;
    const ValueId piece = read(node.operands[i], at);
    chosen = i == 0 ? piece
                    : schedule.compute(Op::Where, widened(node.type),
                                       {is_below(schedule, block, first), chosen, piece});
    first = first + count;
  }
  return chosen;
}

}  // namespace redtune
