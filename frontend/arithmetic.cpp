#include "frontend/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "support/error.h"

namespace redtune {
namespace {

using enum DType;

bool is_tensor(const Operand& x) { return std::holds_alternative<Tensor>(x); }

/// Folding is optional: any other operation is left to the kernel.
std::optional<Expr> fold_integers(Op op, const Expr& a, const Expr& b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::FloorDiv: return floor_div(a, b);
    case Op::Mod:
      return b.is_constant() || surely_nonnegative(b - 1) ? mod(a, b) : mod(a, b) * min(abs(b), 1);
    case Op::Maximum: return max(a, b);
    case Op::Minimum: return min(a, b);
    case Op::Neg: return -a;
    case Op::Abs: return abs(a);
    case Op::Pow:
      if (!b.is_constant() || !Range{0, 64}.contains(b.constant_term())) return std::nullopt;
      return product(Shape(b.constant_term(), a));
    case Op::Xor:
      if (!a.is_constant() || !b.is_constant()) return std::nullopt;
      return a.constant_term() ^ b.constant_term();
    case Op::ShiftLeft:
    case Op::ShiftRight: {
      if (!b.is_constant() || !Range{0, 62}.contains(b.constant_term())) return std::nullopt;
      const i64 factor = i64{1} << b.constant_term();
      return op == Op::ShiftLeft ? a * factor : floor_div(a, factor);
    }
    default: return std::nullopt;
  }
}

std::optional<double> fold_reals(Op op, double a, double b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Pow: return std::pow(a, b);
    case Op::Neg: return -a;
    default: return std::nullopt;
  }
}

std::optional<Operand> fold(Op op, const Operand& a, const Operand& b) {
  if (std::holds_alternative<Expr>(a) && std::holds_alternative<Expr>(b)) {
    if (std::optional<Expr> folded = fold_integers(op, std::get<Expr>(a), std::get<Expr>(b)))
      return *folded;
  }
  const std::optional<double> x = number_in(a);
  const std::optional<double> y = number_in(b);
  if (const std::optional<double> folded = x && y ? fold_reals(op, *x, *y) : std::nullopt) {
    return Operand(std::in_place_type<double>, *folded);
  }
  return std::nullopt;
}

/// Literals and dims decide the kind of number, but never its width.
DType common_type(const Tensors& tensors, std::span<const Operand> operands) {
  DType common = Bool;
  for (const Operand& x : operands) {
    if (is_tensor(x)) common = promote(common, type_of(tensors, x));
  }
  for (const Operand& x : operands) {
    const DType own = type_of(tensors, x);
    if (!is_tensor(x) && (own != I64 || common == Bool)) common = promote(common, own);
  }
  return common;
}

DType working_type(Op op, DType common) {
  const OpTraits traits = traits_of(op);
  if (op == Op::Xor && !is_exact(common))
    throw InputError("^ does not take {} values; a power is written `**`", name_of(common));
  if (traits.takes == Takes::Ordered && is_complex(common))
    throw InputError("complex values have no order");
  if ((traits.takes == Takes::Real && is_complex(common)) ||
      (traits.takes == Takes::Exact && !is_exact(common))) {
    throw InputError("{} does not take {} values",
                     symbol_of(op).empty() ? name_of(op) : symbol_of(op), name_of(common));
  }
  if (common == Bool && (op == Op::Sub || op == Op::Neg))
    throw InputError("`-` does not take bool values; use `~`, `!=` or a cast");
  const bool shifts = op == Op::ShiftLeft || op == Op::ShiftRight;
  if (common == Bool && (op == Op::FloorDiv || op == Op::Mod || op == Op::Pow || shifts)) return I8;
  const bool needs_float = traits.gives == Gives::Float || traits.gives == Gives::FloatTruth ||
                           traits.gives == Gives::Byte;
  return needs_float && is_exact(common) ? F32 : common;
}

DType result_type(Op op, DType working) {
  const Gives gives = traits_of(op).gives;
  if (gives == Gives::Truth || gives == Gives::FloatTruth) return Bool;
  if (gives == Gives::Byte) return U8;
  return gives == Gives::RealPart ? real_part(working) : working;
}

/// A dim that has wrapped to fit an integer type is as good only for operations that wrap too.
void require_dims_to_fit(Tensors& tensors, Op op, std::span<const Operand> operands, DType type) {
  const bool wraps = op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::And ||
                     op == Op::Or || op == Op::Xor;
  if (wraps || !is_integer(type) || type == I64) return;
  for (const Operand& x : operands) {
    const auto* value = std::get_if<Expr>(&x);
    if (value == nullptr || value->is_constant()) continue;
    const std::string why =
        fmt::format("{} does not fit in {}", tensors.describe(*value), name_of(type));
    tensors.require(range_of(type).high - *value, why);
    tensors.require(*value - range_of(type).low, why);
  }
}

NodeId apply_as(Tensors& tensors, Op op, const std::vector<Operand>& operands, DType type) {
  std::vector<NodeId> nodes;
  for (const Operand& x : operands) {
    nodes.push_back(op == Op::Where && nodes.empty() ? cast(tensors, x, Bool)
                                                     : as_node(tensors, x, type));
  }
  if (op == Op::Pow) {
    const std::optional<double> exponent = number_in(operands[1]);
    if (exponent && *exponent < 0 && is_exact(type))
      throw InputError("integers have no negative powers; cast to a float type first");
    if (exponent == 1) return nodes[0];
    if (exponent == 2) return tensors.pointwise(Op::Mul, type, {nodes[0], nodes[0]});
    if (exponent == 0.5) return tensors.pointwise(Op::Sqrt, type, {nodes[0]});
  }
  if (!is_complex(type) && (op == Op::Real || op == Op::Conj)) return nodes[0];
  if (type == Bool && (op == Op::Add || op == Op::Mul)) op = op == Op::Add ? Op::Or : Op::And;
  return tensors.pointwise(op, result_type(op, type), std::move(nodes));
}

}  // namespace

std::optional<double> number_in(const Operand& x) {
  if (const auto* real = std::get_if<double>(&x)) return *real;
  const auto* integer = std::get_if<Expr>(&x);
  if (integer == nullptr || !integer->is_constant()) return std::nullopt;
  return static_cast<double>(integer->constant_term());
}

DType type_of(const Tensors& tensors, const Operand& x) {
  if (const auto* tensor = std::get_if<Tensor>(&x)) return tensors[tensor->node].type;
  if (const auto* scalar = std::get_if<Adaptable>(&x)) return tensors[scalar->single].type;
  return std::holds_alternative<Expr>(x) ? I64 : F32;
}

NodeId as_node(Tensors& tensors, const Operand& x) {
  return as_node(tensors, x, type_of(tensors, x));
}

NodeId as_node(Tensors& tensors, const Operand& x, DType type) {
  if (const auto* tensor = std::get_if<Tensor>(&x)) {
    if (tensor->extreme && tensor->extreme->reading == Extreme::Reading::Pair) {
      throw InputError(
          "PyTorch's {0} with a dim gives values and indices; add .values or .indices, or use a{0} "
          "or arg{0}",
          tensor->extreme->is_max ? "max" : "min");
    }
    return tensors.cast(type, tensor->node);
  }
  if (const auto* integer = std::get_if<Expr>(&x)) return tensors.integer(type, *integer);
  if (const auto* scalar = std::get_if<Adaptable>(&x))
    return tensors.cast(type, is_double(type) ? scalar->twice : scalar->single);
  const double real = std::get<double>(x);
  constexpr double kRoundsToInfinity = 0x1.ffffffp127;
  if (!is_double(type) && std::isfinite(real) && std::abs(real) >= kRoundsToInfinity) {
    throw InputError("{} does not fit in {}", real, name_of(type));
  }
  return tensors.constant(type, {.re = real});
}

NodeId cast(Tensors& tensors, const Operand& x, DType type) {
  if (std::holds_alternative<double>(x)) return tensors.cast(type, as_node(tensors, x, F64));
  if (std::holds_alternative<Adaptable>(x) && is_double(type)) return as_node(tensors, x, type);
  const bool literal = std::holds_alternative<Expr>(x) && is_integer(type);
  return literal ? as_node(tensors, x, type) : tensors.cast(type, as_node(tensors, x));
}

std::vector<NodeId> in_common_type(Tensors& tensors, const std::vector<Operand>& pieces) {
  const DType first = type_of(tensors, pieces.front());
  const bool alike =
      std::ranges::all_of(pieces, [&](const Operand& x) { return type_of(tensors, x) == first; });
  const DType type = alike ? first : common_type(tensors, pieces);
  std::vector<NodeId> nodes;
  for (const Operand& piece : pieces) nodes.push_back(as_node(tensors, piece, type));
  return nodes;
}

Operand apply(Tensors& tensors, Op op, const std::vector<Operand>& operands) {
  if (std::optional<Operand> folded = fold(op, operands.front(), operands.back())) return *folded;
  const std::span<const Operand> values = std::span(operands).subspan(op == Op::Where ? 1 : 0);
  const DType type = working_type(op, common_type(tensors, values));
  require_dims_to_fit(tensors, op, values, type);
  const NodeId node = apply_as(tensors, op, operands, type);
  if (std::ranges::any_of(values, is_tensor) || is_exact(tensors[node].type) ||
      is_tensor(operands[0]))
    return Tensor{node};
  return Adaptable{node, apply_as(tensors, op, operands, is_complex(type) ? C128 : F64)};
}

NodeId apply_to(Tensors& tensors, Op op, NodeId x) {
  return as_node(tensors, apply(tensors, op, {Tensor{x}}));
}

NodeId apply_to(Tensors& tensors, Op op, NodeId x, const Operand& y) {
  return as_node(tensors, apply(tensors, op, {Tensor{x}, y}));
}

}  // namespace redtune
