// Calls of reductions, and the places where NumPy and PyTorch read them differently.
#include <array>

#include "frontend/functions/tables.h"
#include "frontend/reductions.h"

namespace redtune {
namespace {

bool has_pytorchs_words(const FunctionCall& call) {
  return call.has_keyword("dim") || call.has_keyword("keepdim");
}

/// NumPy's methods have neither those words, nor a flag after the axis.
bool is_surely_pytorchs(const FunctionCall& call) {
  return call.is(kTorch) || (call.is(kMethod) && (has_pytorchs_words(call) || call.has_flag_at(2)));
}

void bind_reduction(FunctionCall& call, const std::string& name) {
  const bool pytorchs = is_surely_pytorchs(call);
  if (name == "norm")
    call.bind({"x", "ord", "axis", "keepdims", "dtype", "offsets"}, 2);
  else if (name == "var" || name == "std")
    call.bind({"x", "axis", "unbiased", "keepdims", "ddof", "offsets"},
              pytorchs && call.has_flag_at(2) ? 2 : 4);
  else if (name == "sum" || name == "prod" || name == "mean")
    call.bind({"x", "axis", "keepdims", "dtype", "offsets"}, pytorchs ? 2 : 3);
  else
    call.bind({"x", "axis", "keepdims", "offsets"}, pytorchs ? 1 : 2);
}

double correction(FunctionCall& call) {
  if (call.has("ddof") && call.has("unbiased")) throw InputError("give either unbiased or ddof");
  if (call.has("ddof")) return call.number("ddof");
  if (call.has("unbiased")) return call.flag("unbiased") ? 1 : 0;
  if (is_surely_pytorchs(call)) return 1;
  if (call.is(kMethod))
    throw InputError("NumPy's and PyTorch's .{}() differ; give ddof", call.written());
  if (call.is(kBare) && has_pytorchs_words(call))
    call.warn("this divides by n, as in NumPy, and PyTorch by n - 1; give ddof");
  return 0;
}

/// Refuses or warns of axes that the two libraries read differently.
void check_axes(FunctionCall& call, const std::vector<int>& axes) {
  const std::string& written = call.written();
  const bool only_pytorchs =
      written == "amax" || written == "amin" || written == "norm" || written == "logsumexp";
  if (call.has("axis") && axes.empty()) {
    if (is_surely_pytorchs(call) || (call.is(kMethod) && only_pytorchs)) call.refuse_empty_dim();
    if (call.is(kMethod) || (call.is(kBare) && has_pytorchs_words(call)))
      call.warn("this reduces nothing, as in NumPy; PyTorch would reduce all axes");
  }
  if (call.is_from("linalg") && written == "norm" && call.has("ord") && axes.size() == 2)
    throw InputError("linalg.norm over two axes with an ord is a matrix norm; use vector_norm");
}

bool may_give_pair(const FunctionCall& call) {
  return (call.written() == "max" || call.written() == "min") && call.has("axis") &&
         !call.has("offsets") &&
         (call.is(kTorch | kMethod) || (call.is(kBare) && has_pytorchs_words(call)));
}

/// Set if PyTorch would give a pair for this call.
std::optional<Extreme> as_extreme(FunctionCall& call, const ReductionCall& reduction) {
  if (!may_give_pair(call)) return std::nullopt;
  const bool pair =
      call.is(kTorch) || (call.is(kMethod) && (call.has_keyword("dim") || call.has_flag_at(2)));
  if (call.object("axis").as<Tuple>() != nullptr) {
    if (pair) throw InputError("PyTorch's {0} takes one dim; use a{0}", call.written());
    return std::nullopt;
  }
  using enum Extreme::Reading;
  const Extreme::Reading unless_pair = call.has_keyword("keepdim") ? PyTorch : Either;
  return Extreme{.reading = pair ? Pair : unless_pair,
                 .is_max = call.written() == "max",
                 .operand = reduction.operand,
                 .axis = reduction.axes[0],
                 .keepdims = reduction.keepdims};
}

/// With a `dtype`, both the operand and the result are cast to it.
Tensor in_given_type(FunctionCall& call, Tensor x) {
  if (!call.has("dtype")) return x;
  const DType type = call.type("dtype");
  return {call.tensors().cast(type, x.node), {}, type};
}

/// Python's `max(a, b)` of two numbers, or PyTorch's of two tensors.
bool takes_two_operands(FunctionCall& call) {
  if ((call.written() != "max" && call.written() != "min") || call.positional_count() != 2 ||
      !call.keywords().empty() || !call.has("axis"))
    return false;
  const bool is_tensor = call.object("x").as<Tensor>() != nullptr;
  if (call.is(kBare)) return !is_tensor && call.object("axis").as<Operand>() != nullptr;
  if (!call.is(kTorch | kMethod) || call.has_call_at(1, "array")) return false;
  return call.object("axis").as<Tensor>() != nullptr || call.has_call_at(1, "tensor");
}

Object reduce(FunctionCall& call) {
  const std::string name = usual_name(call.written());
  bind_reduction(call, name);
  if (takes_two_operands(call)) {
    const Operand first = call.value("x");
    const Operand second = call.value("axis");
    return apply(call.tensors(), name == "max" ? Op::Maximum : Op::Minimum, {first, second});
  }
  const NodeId x = in_given_type(call, {call.node("x")}).node;
  if (name != "sum" && name != "prod" && call.has("dtype") && is_exact(call.type("dtype")))
    throw InputError("the dtype of {} must be a float or complex type", call.written());

  ReductionCall reduction{name, x, call.axes(x), call.flag("keepdims")};
  if (call.has("ord")) reduction.ord = call.number("ord");
  check_axes(call, reduction.axes);
  if (call.has("offsets")) {
    if (reduction.axes.size() != 1) throw InputError("offsets need one axis to cut into runs");
    reduction.offsets = call.node("offsets");
  }
  if (name == "var" || name == "std") reduction.ddof = correction(call);
  const std::optional<Extreme> extreme = as_extreme(call, reduction);
  const Tensor result{build_reduction(call.tensors(), reduction), extreme};
  if (name == "norm" && call.has("dtype") && is_complex(call.type("dtype"))) return result;
  return in_given_type(call, result);
}

Object softmax(FunctionCall& call) {
  call.bind({"x", "axis", "dtype"}, call.is(kFunctional) ? 1 : 0);
  const NodeId x = in_given_type(call, {call.node("x")}).node;
  if (call.is(kTorch | kMethod) && !call.has("axis"))
    throw InputError("PyTorch's {} picks its dim by the rank; give dim", call.written());
  const std::vector<int> axes =
      call.mentions("axis") ? call.axes(x) : std::vector{call.tensors().axis_of(x, -1)};
  return in_given_type(call,
                       {build_softmax(call.tensors(), x, axes, call.written() == "log_softmax")});
}

/// Without an axis, NumPy flattens.
Object cumulate(FunctionCall& call) {
  call.bind({"x", "axis", "dtype"});
  Tensors& tensors = call.tensors();
  NodeId x = in_given_type(call, {call.node("x")}).node;
  if (!call.has("axis")) x = tensors.reshape(x, {product(tensors[x].shape)});
  const Reducer reducer = call.written() == "cumsum" ? Reducer::Sum : Reducer::Prod;
  return in_given_type(call, {build_scan(tensors, reducer, x, call.axis(x, "axis", 0))});
}

/// The results are sorted even where `sorted=False` allows any order.
Object topk(FunctionCall& call) {
  constexpr i64 kMostRanks = 2048;
  call.bind({"x", "k", "axis", "largest", "sorted"});
  Tensors& tensors = call.tensors();
  const NodeId given = call.node("x");
  const NodeId x = tensors.cast(widened(tensors[given].type), given);
  if (is_complex(tensors[x].type))
    throw InputError("complex values have no order, which topk needs");
  const i64 count = call.fixed_integer("k");
  if (count < 1 || count > kMostRanks)
    throw InputError("k must be from 1 to {}, not {}", kMostRanks, count);
  const int axis = call.axis(x, "axis", -1);
  const NodeId places = tensors.top(x, axis, count, !call.has("largest") || call.flag("largest"));
  return Tuple{Tensor{tensors.gather(x, places, axis)}, Tensor{places}};
}

/// Only with a vector on the right, which makes it a sum along rows.
Object dot_with_vector(FunctionCall& call) {
  call.bind({"x", "y"});
  Tensors& tensors = call.tensors();
  const NodeId x = call.node("x");
  const NodeId y = call.node("y");
  if (tensors.rank(y) != 1)
    throw InputError("\"{}\" is not supported with {} on the right: there are no matrix products",
                     call.written(), tensors.describe(y));
  const int last = tensors.axis_of(x, -1);
  if (!tensors.equate(tensors[x].shape[last], tensors[y].shape[0]))
    throw InputError("cannot multiply {} by {}", tensors.describe(x), tensors.describe(y));
  const NodeId terms = apply_to(tensors, Op::Mul, x, Tensor{y});
  return Tensor{
      tensors.cast(tensors[terms].type, build_reduction(tensors, {"sum", terms, {last}}))};
}

/// The numbers of the axes at the end of `x`, whose extents must be `shape`.
Object last_axes(FunctionCall& call) {
  call.bind({"x", "shape"});
  const NodeId x = call.node("x");
  const Shape shape = call.integers("shape");
  Tensors& tensors = call.tensors();
  const i64 first = tensors.rank(x) - std::ssize(shape);
  Shape axes;
  for (const Expr& extent : shape) {
    const i64 axis = first + std::ssize(axes);
    if (axis < 0 || !tensors.equate(tensors[x].shape[axis], extent))
      throw InputError("normalized_shape must be the last extents of {}", tensors.describe(x));
    axes.emplace_back(axis);
  }
  return tuple_of(axes);
}

constexpr auto kReductionBuiltins = std::to_array<Builtin>({
    {"sum", reduce},          {"mean", reduce},          {"prod", reduce},
    {"max", reduce},          {"min", reduce},           {"argmax", reduce},
    {"argmin", reduce},       {"any", reduce},           {"all", reduce},
    {"var", reduce},          {"std", reduce},           {"norm", reduce},
    {"logsumexp", reduce},    {"softmax", softmax},      {"log_softmax", softmax},
    {"cumsum", cumulate},     {"cumprod", cumulate},     {"topk", topk},
    {"dot", dot_with_vector}, {"_last_axes", last_axes},
});

}  // namespace

std::span<const Builtin> reduction_builtins() { return kReductionBuiltins; }

}  // namespace redtune
