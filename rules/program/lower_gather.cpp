#include "rules/program/lower_gather.h"

namespace redtune {
namespace {

/// Whether every element of `index` is sure to lie in [0, extent).
bool are_places_in(const Program& program, const Node& index, const Expr& extent) {
  if (index.operands.empty()) return false;
  const Node& source = program.nodes[index.operands[0]];
  if (index.kind == Node::Kind::Top) return source.shape[index.axes[0]] == extent;
  if (index.kind == Node::Kind::Locate) return source.shape[0] + 1 == extent;
  const bool widens =
      index.kind == Node::Kind::Pointwise && index.op == Op::Cast && index.type == DType::I64;
  return (widens || index.kind == Node::Kind::View) && are_places_in(program, source, extent);
}

}  // namespace

ValueId lower_gather(Schedule& schedule, const Program& program, const Node& node, Shape at,
                     const ReadNode& read) {
  using enum DType;
  const Expr extent = program.nodes[node.operands[0]].shape[node.axes[0]];
  if (are_places_in(program, program.nodes[node.operands[1]], extent)) {
    at[node.axes[0]] = Expr::data(read(node.operands[1], at), extent);
    return read(node.operands[0], at);
  }
  const ValueId zero = schedule.constant(I64, 0);
  const ValueId size = schedule.index(I64, extent);
  const ValueId given = read(node.operands[1], at);
  const auto test = [&](Op op, ValueId a, ValueId b) { return schedule.compute(op, Bool, {a, b}); };
  const ValueId position = schedule.compute(
      Op::Where, I64,
      {test(Op::Less, given, zero), schedule.compute(Op::Add, I64, {given, size}), given});
  const ValueId inside =
      test(Op::And, test(Op::LessEqual, zero, position), test(Op::Less, position, size));
  at[node.axes[0]] = Expr::data(schedule.compute(Op::Where, I64, {inside, position, zero}), extent);
  return schedule.compute(Op::Where, node.type,
                          {inside, read(node.operands[0], at), schedule.constant(node.type, 0)});
}

std::optional<NodeId> offsets_spread_by(const Program& program, const Node& node) {
  if (node.kind != Node::Kind::Gather) return std::nullopt;
  const Node* index = &program.nodes[node.operands[1]];
  while (index->kind == Node::Kind::View || index->kind == Node::Kind::Pointwise)
    index = &program.nodes[index->operands[0]];
  return index->kind == Node::Kind::Locate ? std::optional(index->operands[0]) : std::nullopt;
}

}  // namespace redtune
