#include "rules/program/lower_pointwise.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "rules/program/lower_gather.h"

namespace redtune {
namespace {

/// Whether a change in the last place of an operand can change the result by much more.
bool is_discontinuous(const Node& node) {
  return is_exact(node.type) || (node.kind == Node::Kind::Pointwise && traits_of(node.op).jumps);
}

}  // namespace

PointwiseLowering::PointwiseLowering(const Program& program, const std::vector<NodeId>& live,
                                     Schedule& schedule, ReadNode read)
    : program_(program),
      schedule_(schedule),
      read_(std::move(read)),
      users_(program.nodes.size()),
      feeds_a_jump_(program.nodes.size()) {
  for (const NodeId id : program.outputs) ++users_[id];
  for (const NodeId id : std::ranges::reverse_view(live)) {
    for (const NodeId operand : program.nodes[id].operands) {
      ++users_[operand];
      if (feeds_a_jump_[id] || is_discontinuous(program.nodes[id])) feeds_a_jump_[operand] = true;
    }
  }
}

/// Kernels are compiled without contraction, and products are fused here instead, so that every
/// schedule rounds alike. A product with two users stays: `x * s - max(x * s)` must reach zero.
std::optional<ValueId> PointwiseLowering::fused_multiply_add(const Node& node, const Shape& at) {
  if ((node.op != Op::Add && node.op != Op::Sub) || !is_float(node.type)) return std::nullopt;
  for (const int side : {0, 1}) {
    const Node& term = program_.nodes[node.operands[side]];
    if (term.kind != Node::Kind::Pointwise || term.op != Op::Mul || users_[node.operands[side]] > 1)
      continue;
    std::vector<ValueId> operands = {read_(term.operands[0], at), read_(term.operands[1], at),
                                     read_(node.operands[1 - side], at)};
    ValueId& subtracted = operands[side == 0 ? 2 : 0];
    if (node.op == Op::Sub) subtracted = schedule_.compute(Op::Neg, node.type, {subtracted});
    return schedule_.compute(Op::Fma, node.type, std::move(operands));
  }
  return std::nullopt;
}

/// Whether a division may multiply by an inverse that many elements share.
bool PointwiseLowering::shares_divisor(NodeId id) const {
  const Node& node = program_.nodes[id];
  if (node.op != Op::Div || node.type != DType::F32 || feeds_a_jump_[id]) return false;
  const Node& divisor = program_.nodes[node.operands[1]];
  if (offsets_spread_by(program_, divisor)) return true;
  const auto moving =
      std::ranges::count_if(divisor.subscripts, [](const Subscript& s) { return s.along >= 0; });
  return divisor.kind == Node::Kind::View && moving < std::ssize(divisor.shape);
}

ValueId PointwiseLowering::element(NodeId id, const Shape& at) {
  const Node& node = program_.nodes[id];
  if (const std::optional<ValueId> fused =
          feeds_a_jump_[id] ? std::nullopt : fused_multiply_add(node, at))
    return *fused;
  std::vector<ValueId> operands;
  for (const NodeId operand : node.operands) operands.push_back(read_(operand, at));
  if (node.op == Op::Bitcast)
    return schedule_.values.add({.kind = Value::Kind::Compute,
                                 .type = node.type,
                                 .operands = operands,
                                 .op = node.op,
                                 .bits_of = program_.nodes[node.operands[0]].type});
  if (!shares_divisor(id)) return schedule_.compute(node.op, node.type, std::move(operands));
  const auto times = [&](ValueId a, ValueId b) {
    return schedule_.compute(Op::Mul, node.type, {a, b});
  };
  const ValueId scale = schedule_.compute(Op::InverseScale, node.type, {operands[1]});
  const ValueId inverse =
      schedule_.compute(Op::FastInverse, node.type, {times(operands[1], scale)});
  return times(times(operands[0], scale), inverse);
}

}  // namespace redtune
