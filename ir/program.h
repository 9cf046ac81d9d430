// A workload's computation, as a DAG of typed tensors.
#pragma once

#include <set>
#include <vector>

#include "ir/dtype.h"
#include "ir/expr.h"
#include "ir/interned.h"
#include "ir/op.h"

namespace redtune {

using NodeId = int;

/// How a view indexes one axis of its operand: `start + step * i`, where `i` runs along the view's
/// own axis `along`. With `along` negative the index is `start` alone.
struct Subscript {
  Expr start = 0;
  i64 step = 1;
  int along = -1;

  friend auto operator<=>(const Subscript&, const Subscript&) = default;
};

/// One tensor of a program. Broadcasts and conversions are explicit.
struct Node {
  enum class Kind : std::uint8_t {
    Input,        ///< Argument number `argument`, widened.
    Constant,     ///< `literal` everywhere.
    Integer,      ///< `integer` everywhere.
    Arange,       ///< 0, 1, 2 and so on.
    Pointwise,    ///< `op` of operands that have this shape.
    View,         ///< The operand at `subscripts`: a slice, transpose or broadcast.
    Reshape,      ///< The operand's elements in the same C order.
    Gather,       ///< The first operand at the positions along `axes[0]` that the second holds.
    Reduce,       ///< Drops `axes`. Moments yields squared deviations, ExpSum the log-sum-exp.
    Concatenate,  ///< The operands, one after another along `axes[0]`.
    Scan,         ///< At each place along `axes[0]`, the Sum or Prod up to and with it.
    Top,          ///< The places along `axes[0]` of the largest (ArgMax) or smallest, best first.
    /// Reduces the first operand along `axes[0]`, from each element of the second to the next.
    /// Those lie within the axis. The third has the offsets as a Locate of the same runs takes
    /// them.
    Runs,
    Locate,  ///< For 0, 1, 2 and so on, how many elements of the sorted operand are no larger.
  };

  Kind kind = Kind::Constant;
  DType type = DType::F32;
  Shape shape = {};
  std::vector<NodeId> operands = {};
  Op op = Op::Cast;
  Reducer reducer = Reducer::Sum;
  std::vector<int> axes = {};
  std::vector<Subscript> subscripts = {};
  int argument = 0;
  Literal literal = {};
  Expr integer = 0;

  friend auto operator<=>(const Node&, const Node&) = default;
};

/// What a workload computes, with nothing said about how.
struct Program {
  Interned<Node> nodes;
  /// Those nodes that divide a Sum by the number of its terms.
  std::set<NodeId> means;
  std::vector<NodeId> outputs;  ///< In the order of the output arguments.
};

/// The means among `live` of whose values a variance is taken too. The two must agree: a constant
/// row, whose variance is exactly 0, must have exactly its value for a mean.
inline std::set<NodeId> means_with_variance(const Program& program,
                                            const std::vector<NodeId>& live) {
  std::set<std::pair<NodeId, std::vector<int>>> variances;
  for (const NodeId id : live) {
    const Node& node = program.nodes[id];
    if (node.kind == Node::Kind::Reduce && node.reducer == Reducer::Moments)
      variances.emplace(node.operands[0], node.axes);
  }
  std::set<NodeId> found;
  for (const NodeId id : program.means) {
    const Node& sum = program.nodes[program.nodes[id].operands[0]];
    if (variances.contains({sum.operands[0], sum.axes})) found.insert(id);
  }
  return found;
}

}  // namespace redtune
