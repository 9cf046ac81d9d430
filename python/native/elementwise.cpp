#include "python/native/elementwise.h"

#include <algorithm>

#include "frontend/job.h"
#include "support/error.h"

namespace redtune {
namespace {

bool is_elementwise(const Program& program) {
  const Shape& shape = program.nodes[program.outputs.front()].shape;
  // Views may serve to broadcast a smaller input, as long as none moves one of the output's shape.
  std::vector<bool> from_full_input(program.nodes.size());
  for (const NodeId id : program.nodes.reachable(program.outputs)) {
    const Node& node = program.nodes[id];
    const bool inherits =
        std::ranges::any_of(node.operands, [&](NodeId each) { return from_full_input[each]; });
    if (node.kind == Node::Kind::Reduce || (inherits && node.kind != Node::Kind::Pointwise))
      return false;
    from_full_input[id] = inherits || (node.kind == Node::Kind::Input && node.shape == shape);
  }
  return true;
}

/// An input of another shape could still equal the output at some dims, as `[M, N]` does `[N, M]`.
bool others_are_smaller(const Signature& signature) {
  const Shape& shape = signature.arguments.back().shape;
  return std::ranges::all_of(signature.arguments, [&](const Argument& argument) {
    return argument.shape == shape || argument.shape.size() < shape.size();
  });
}

}  // namespace

bool is_elementwise_in_place(const Table& table) {
  const Signature& signature = table.signature;
  if (signature.arguments.size() != signature.input_count() + 1 ||
      signature.arguments.back().in_place_of < 0 || !others_are_smaller(signature))
    return false;
  try {
    return is_elementwise(parse_workload(table.workload, table.definition).program);
  } catch (const InputError&) {
    return false;  // Stored kernels launch even if this version cannot read their program.
  }
}

}  // namespace redtune
