// Functions of `math` and NumPy on literals. In `f32`, `1 - math.exp(-1e-8)` would be 0.
#include <array>
#include <cmath>

#include "frontend/functions/tables.h"

namespace redtune {
namespace {

struct RealFunction {
  std::string_view name;
  double (*of)(double) = nullptr;
  bool gives_integer = false;  ///< In `math`, but not in NumPy.
};

// clang-format off
constexpr auto kRealFunctions = std::to_array<RealFunction>({
    {"exp", ::exp}, {"exp2", ::exp2}, {"expm1", ::expm1}, {"sqrt", ::sqrt}, {"erf", ::erf},
    {"log", ::log}, {"log2", ::log2}, {"log10", ::log10}, {"log1p", ::log1p},
    {"sin", ::sin}, {"cos", ::cos}, {"tan", ::tan}, {"tanh", ::tanh},
    {"floor", ::floor, true}, {"ceil", ::ceil, true}, {"trunc", ::trunc, true},
});
// clang-format on

/// The functions of `math` that take two numbers or a tuple.
std::optional<Object> call_of_math(FunctionCall& call) {
  const std::string& name = call.written();
  if (name == "remainder")
    throw InputError("math.remainder rounds the quotient to nearest; write `%` to round it down");
  if (name == "prod" && call.positional_count() == 1) {
    Expr total = 1;
    for (const Object& item : items_of(call.positional(0))) {
      if (item.as<Expr>() == nullptr) return std::nullopt;
      total = total * *item.as<Expr>();
    }
    return total;
  }
  if ((name != "pow" && name != "log") || call.positional_count() != 2) return std::nullopt;
  const std::optional<double> a = number_in(to_operand(call.tensors(), call.positional(0)));
  const std::optional<double> b = number_in(to_operand(call.tensors(), call.positional(1)));
  if (!a || !b) return std::nullopt;
  return Operand(name == "pow" ? std::pow(*a, *b) : std::log(*a) / std::log(*b));
}

}  // namespace

std::optional<Object> call_on_literals(FunctionCall& call) {
  const bool in_math = call.is_from("math");
  if ((!in_math && !call.is(kNumPy)) || !call.keywords().empty()) return std::nullopt;
  const auto* function = std::ranges::find(kRealFunctions, call.written(), &RealFunction::name);
  if (function == kRealFunctions.end() || call.positional_count() != 1)
    return in_math ? call_of_math(call) : std::nullopt;

  const auto* operand = call.positional(0).as<Operand>();
  const std::optional<double> x = operand != nullptr ? number_in(*operand) : std::nullopt;
  if (!x) return std::nullopt;
  const double result = function->of(*x);
  if (in_math && function->gives_integer && std::abs(result) < 0x1p53)
    return Expr(static_cast<i64>(result));
  return Operand(result);
}

}  // namespace redtune
