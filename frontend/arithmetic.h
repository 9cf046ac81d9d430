// The type rules of pointwise operations.
#pragma once

#include <variant>

#include "frontend/tensors.h"

namespace redtune {

/// PyTorch's `max` and `min` along an axis give a pair of values and indices, where NumPy's give
/// the values alone. A tensor that came from such a call remembers it, since `[0]` may follow.
struct Extreme {
  enum class Reading : std::uint8_t {
    Either,   ///< Both libraries accept the call.
    PyTorch,  ///< It has `keepdim`. Without a choice of member, it stands for the values.
    Pair,     ///< It has `dim` too, or `torch.`. A member must be chosen.
  };

  Reading reading = Reading::Either;
  bool is_max = true;
  NodeId operand = 0;
  int axis = 0;
  bool keepdims = false;
};

struct Tensor {
  NodeId node = 0;
  std::optional<Extreme> extreme = {};
  /// What NumPy or PyTorch would hold it as, if that may be narrower than its node.
  std::optional<DType> dtype = {};
};

/// A float or complex scalar made only of literals and dims, in both precisions.
struct Adaptable {
  NodeId single = 0;
  NodeId twice = 0;
};

/// The value of an expression. All but Tensor take their type from what they meet.
using Operand = std::variant<Tensor, Expr, double, Adaptable>;

/// The type that `x` has by itself.
DType type_of(const Tensors& tensors, const Operand& x);
NodeId as_node(Tensors& tensors, const Operand& x);
/// Converts as an operator does: a literal that does not fit is an error.
NodeId as_node(Tensors& tensors, const Operand& x, DType type);
/// Converts as a cast does: it rounds, saturates or wraps.
NodeId cast(Tensors& tensors, const Operand& x, DType type);

/// Converts the pieces of a concatenation. They stay narrow if all have one type.
std::vector<NodeId> in_common_type(Tensors& tensors, const std::vector<Operand>& pieces);

Operand apply(Tensors& tensors, Op op, const std::vector<Operand>& operands);
/// The same with a tensor as the first operand, so that the result is a tensor too.
NodeId apply_to(Tensors& tensors, Op op, NodeId x);
NodeId apply_to(Tensors& tensors, Op op, NodeId x, const Operand& y);

/// The value of a literal.
std::optional<double> number_in(const Operand& x);

}  // namespace redtune
