// Functions that make values, work on them one by one, or change their type.
#include <fmt/ranges.h>

#include <array>
#include <charconv>
#include <cmath>

#include "frontend/bits.h"
#include "frontend/functions/tables.h"

namespace redtune {
namespace {

Tensor converted(Tensors& tensors, const Operand& x, DType type) {
  return {cast(tensors, x, type), {}, type};
}

Object clip(FunctionCall& call) {
  call.bind({"x", "min", "max"});
  Operand x = call.value("x");
  for (const auto& [limit, op] : {std::pair("min", Op::Maximum), std::pair("max", Op::Minimum)}) {
    // Not inside the braces, where GCC 12 unwinds wrongly if it throws.
    const Operand bound = call.has(limit) ? call.value(limit) : x;
    x = apply(call.tensors(), op, {x, bound});
  }
  return x;
}

/// Unlike `rint`, it leaves integers their type.
Object round_to_even(FunctionCall& call) {
  call.bind({"x"});
  const Operand x = call.value("x");
  return is_exact(type_of(call.tensors(), x)) ? x : apply(call.tensors(), Op::Rint, {x});
}

Object arange(FunctionCall& call) {
  using Names = FunctionCall::Names;
  call.bind(call.positional_count() == 1 ? Names{"stop", "dtype"}
                                         : Names{"start", "stop", "step", "dtype"},
            1);
  Tensors& tensors = call.tensors();
  const Expr start = call.has("start") ? call.integer("start") : 0;
  const i64 step = call.has("step") ? call.fixed_integer("step") : 1;
  if (step == 0) throw InputError("the step must not be 0");
  Operand positions = Tensor{tensors.arange(-floor_div(start - call.integer("stop"), step))};
  if (step != 1) positions = apply(tensors, Op::Mul, {positions, Expr(step)});
  if (start != 0) positions = apply(tensors, Op::Add, {positions, start});
  return call.has("dtype") ? converted(tensors, positions, call.type("dtype")) : positions;
}

Object array_call(FunctionCall& call) {
  call.bind({"x", "dtype"});
  Tensors& tensors = call.tensors();
  const auto* single = call.object("x").as<Operand>();
  if (single != nullptr && call.has("dtype"))
    return converted(tensors, *single, call.type("dtype"));
  // NumPy's array of one integer widens what it meets, and PyTorch's does not.
  if (single != nullptr && call.is(kNumPy) && std::holds_alternative<Expr>(*single))
    return Tensor{as_node(tensors, *single)};
  if (single != nullptr) return *single;
  if (call.has("dtype") && is_double(call.type("dtype")))
    throw InputError(
        "a list of literals is rounded to f32; write each as f64(...) in place of dtype");
  const Tensor stacked{to_tensor(tensors, call.object("x"))};
  return call.has("dtype") ? converted(tensors, stacked, call.type("dtype")) : stacked;
}

Object to_type(FunctionCall& call) {
  call.bind({"x", "dtype"});
  const Operand x = call.value("x");
  if (!call.has("dtype")) return x;  // As in `x.to(y.device)`.
  const auto* model = call.object("dtype").as<Tensor>();
  const DType type = model != nullptr ? dtype_of(call.tensors(), *model) : call.type("dtype");
  if (type != DType::F8E8M0) return converted(call.tensors(), x, type);
  throw InputError("PyTorch's cast to f8e8m0 rounds to nearest; f8e8m0(x) rounds up");
}

/// Python's `float`, whose result takes the type of what it meets.
Object python_float(FunctionCall& call) {
  call.bind({"x"});
  if (const auto* text = call.object("x").as<std::string>()) {
    double number = 0;
    const char* end = text->data() + text->size();
    const auto [stop, error] =
        std::from_chars(text->data() + (text->starts_with('+') ? 1 : 0), end, number);
    if (error != std::errc() || stop != end) throw InputError("'{}' is not a number", *text);
    return Operand(number);
  }
  if (call.object("x").as<Tensor>() != nullptr)
    throw InputError("float() of a tensor is not supported; cast with f32 or f64");
  const Operand x = call.value("x");
  return apply(call.tensors(), Op::Mul, {x, 1.0});
}

Object python_int(FunctionCall& call) {
  call.bind({"x"});
  if (const auto* integer = call.object("x").as<Expr>()) return *integer;
  const auto* real = call.object("x").as<double>();
  if (real == nullptr || !(std::abs(*real) < 0x1p62))
    throw InputError("int() takes a finite literal; cast anything else with i32 or i64");
  return Expr(static_cast<i64>(*real));
}

Object type_limits(FunctionCall& call) {
  call.bind({"dtype"});
  const DType type = call.type("dtype");
  if (call.written() == "iinfo" ? !is_integer(type) : is_exact(type))
    throw InputError("{} does not take {}", call.written(), name_of(type));
  return TypeLimits{type};
}

Object bitcast_call(FunctionCall& call) {
  call.bind({"x", "type"});
  Tensors& tensors = call.tensors();
  const Operand x = call.value("x");
  const DType to = call.type("type");
  // What was widened has the bits of either type.
  const DType held = type_of(tensors, x);
  const DType from = size_of(held) == size_of(to) ? held : dtype_of(tensors, x);
  return Tensor{bitcast(tensors, as_node(tensors, x), from, to), {}, to};
}

Object f4e2m1x2(FunctionCall& call) {
  call.bind({"x"});
  return Tensor{pack_e2m1(call.tensors(), call.node("x"))};
}

/// `_pick(choice, a=..., b=...)` evaluates only the argument that the string `choice` names.
Object pick_by_name(FunctionCall& call) {
  FunctionCall::Names names = call.keywords();
  const std::string listed = fmt::format("'{}'", fmt::join(names, "', '"));
  names.insert(names.begin(), "_choice");
  call.bind(names);
  const std::string choice = call.text("_choice");
  if (!call.has_keyword(choice))
    throw InputError("'{}' is not supported; there are {}", choice, listed);
  return call.object(choice);
}

/// `_like(x, y)` is `y` in the type in which `x` is computed.
Object like(FunctionCall& call) {
  call.bind({"x", "y"});
  const DType type = widened(type_of(call.tensors(), call.value("x")));
  const Operand y = call.value("y");
  return Tensor{cast(call.tensors(), y, type)};
}

/// `_inexact(x)` is `x`, unless it holds integers.
Object only_inexact(FunctionCall& call) {
  call.bind({"x"});
  if (is_exact(type_of(call.tensors(), call.value("x"))))
    throw InputError("integers are not supported; cast them to a float type first");
  return call.object("x");
}

/// `_if_given(x, then, otherwise)` evaluates only `then`, or only `otherwise` if `x` is None.
Object if_given(FunctionCall& call) {
  call.bind({"x", "then", "otherwise"});
  return call.object(call.has("x") ? "then" : "otherwise");
}

/// `_need(n, message)` refuses the job, or a launch, in which the integer `n` is negative.
Object need(FunctionCall& call) {
  call.bind({"n", "message"});
  const Expr n = call.integer("n");
  call.tensors().require(n, call.text("message"));
  return None{};
}

/// `_count(flag)` is 1 or 0.
Object count_of_flag(FunctionCall& call) {
  call.bind({"flag"});
  return Expr(call.flag("flag") ? 1 : 0);
}

constexpr auto kValueBuiltins = std::to_array<Builtin>({
    {"clip", clip},
    {"round", round_to_even},
    {"arange", arange},
    {"array", array_call},
    {"to", to_type},
    {"float", python_float},
    {"int", python_int},
    {"finfo", type_limits},
    {"iinfo", type_limits},
    {"bitcast", bitcast_call},
    {"f4e2m1x2", f4e2m1x2},
    {"_pick", pick_by_name},
    {"_like", like},
    {"_inexact", only_inexact},
    {"_if_given", if_given},
    {"_need", need},
    {"_count", count_of_flag},
});

}  // namespace

std::span<const Builtin> value_builtins() { return kValueBuiltins; }

Object cast_call(FunctionCall& call, DType type) {
  call.bind({"x"});
  return converted(call.tensors(), call.value("x"), type);
}

Object pointwise_call(FunctionCall& call, Op op) {
  using Names = FunctionCall::Names;
  const Names parameters = op == Op::Where                 ? Names{"condition", "x", "y"}
                           : traits_of(op).parameters == 2 ? Names{"x", "y"}
                                                           : Names{"x"};
  // Only PyTorch has `x.where(condition, other)`, which keeps x where the condition holds.
  call.bind(op == Op::Where && call.is(kMethod) ? Names{"x", "condition", "y"} : parameters);
  std::vector<Operand> operands;
  for (const std::string& name : parameters) operands.push_back(call.value(name));
  return apply(call.tensors(), op, operands);
}

}  // namespace redtune
