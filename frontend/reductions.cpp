#include "frontend/reductions.h"

#include <cmath>

#include "frontend/arithmetic.h"
#include "frontend/runs.h"
#include "frontend/views.h"
#include "support/error.h"

namespace redtune {
namespace {

constexpr i64 kHalfRange = i64{1} << 32;

class ReductionBuilder {
 public:
  ReductionBuilder(Tensors& tensors, const ReductionCall& call) : tensors_(tensors), call_(call) {
    if (call.offsets)
      runs_.emplace(tensors, call.operand, call.axes[0], *call.offsets, call.keepdims);
  }

  NodeId build() {
    const NodeId result = reduced();
    if (!call_.keepdims) return result;
    return runs_ ? runs_->spread(result) : restore_axes(tensors_, result, call_.axes);
  }

 private:
  NodeId reduced() {
    const std::string_view name = call_.function;
    const DType type = widened(tensors_[call_.operand].type);
    const NodeId x = tensors_.cast(type, call_.operand);
    if (name == "any" || name == "all")
      return reduce(name == "any" ? Reducer::Max : Reducer::Min, tensors_.cast(DType::Bool, x));
    if (name == "sum" || name == "prod") {
      return reduce(name == "sum" ? Reducer::Sum : Reducer::Prod,
                    is_exact(type) ? tensors_.cast(DType::I64, x) : x);
    }
    const auto inexact = [&] { return is_exact(type) ? tensors_.cast(DType::F32, x) : x; };
    if (name == "mean") return mean(x);
    if (name == "var" || name == "std") {
      const NodeId spread = variance(is_exact(type) ? exactly_as_float(x) : x);
      const NodeId result = name == "var" ? spread : map(Op::Sqrt, spread);
      return is_exact(type) ? tensors_.cast(DType::F32, result) : result;
    }
    if (name == "norm") return norm(inexact());
    if (is_complex(type)) throw InputError("complex values have no order, which {} needs", name);
    if (name == "logsumexp") return reduce(Reducer::ExpSum, inexact());
    if (name == "max" || name == "min")
      return reduce(name == "max" ? Reducer::Max : Reducer::Min, x);
    return reduce(name == "argmax" ? Reducer::ArgMax : Reducer::ArgMin, x);
  }

  NodeId reduce(Reducer reducer, NodeId x) {
    return runs_ ? runs_->reduce(reducer, x) : tensors_.reduce(reducer, x, call_.axes);
  }
  NodeId map(Op op, NodeId x) { return apply_to(tensors_, op, x); }
  NodeId with(Op op, NodeId x, const Operand& y) { return apply_to(tensors_, op, x, y); }

  /// The number of terms behind each element of `result`.
  Operand count(NodeId result) const {
    if (runs_) return Tensor{tensors_.cast(real_part(tensors_[result].type), runs_->lengths())};
    Expr total = 1;
    for (const int axis : call_.axes) total = total * tensors_[call_.operand].shape[axis];
    return total;
  }

  /// The upper and lower halves of 64-bit integers, whose sums and differences do not wrap.
  std::pair<NodeId, NodeId> halves(NodeId x) {
    return {with(Op::FloorDiv, x, Expr(kHalfRange)), with(Op::And, x, Expr(kHalfRange - 1))};
  }

  NodeId from_halves(NodeId upper, NodeId lower) {
    return with(Op::Add, with(Op::Mul, tensors_.cast(DType::F64, upper), Expr(kHalfRange)),
                Tensor{tensors_.cast(DType::F64, lower)});
  }

  /// Integers are summed exactly, and only the sum is rounded.
  NodeId mean(NodeId x) {
    const DType type = tensors_[x].type;
    if (!is_exact(type)) {
      const NodeId sum = reduce(Reducer::Sum, x);
      const NodeId quotient = with(Op::Div, sum, count(sum));
      return runs_ ? quotient : tensors_.note_mean(quotient);
    }
    NodeId total = 0;
    if (type == DType::I64) {
      const auto [upper, lower] = halves(x);
      const NodeId upper_sum = reduce(Reducer::Sum, upper);
      total = from_halves(upper_sum, reduce(Reducer::Sum, lower));
    } else {
      total = tensors_.cast(DType::F64, reduce(Reducer::Sum, tensors_.cast(DType::I64, x)));
    }
    return tensors_.cast(DType::F32, with(Op::Div, total, count(total)));
  }

  NodeId first_of_row(NodeId x) {
    const NodeId zero =
        tensors_.reshape(tensors_.integer(DType::I64, 0), Shape(tensors_[x].shape.size(), 1));
    for (const int axis : call_.axes) x = tensors_.gather(x, zero, axis);
    return x;
  }

  /// Floats with the same variance as the integers `x`. No float holds every `i64`, so those are
  /// taken relative to one of their row.
  NodeId exactly_as_float(NodeId x) {
    const DType type = tensors_[x].type;
    if (type != DType::I64) return tensors_.cast(size_of(type) < 4 ? DType::F32 : DType::F64, x);
    const NodeId first = runs_ ? runs_->spread(reduce(Reducer::Min, x)) : first_of_row(x);
    const auto [upper, lower] = halves(x);
    const auto [first_upper, first_lower] = halves(first);
    const NodeId upper_step = with(Op::Sub, upper, Tensor{first_upper});
    return from_halves(upper_step, with(Op::Sub, lower, Tensor{first_lower}));
  }

  /// `measure` of a real tensor; of a complex one, its sum over both parts.
  template <class Measure>
  NodeId over_parts(NodeId x, Measure measure) {
    const NodeId real = measure(map(Op::Real, x));
    return is_complex(tensors_[x].type) ? with(Op::Add, real, Tensor{measure(map(Op::Imag, x))})
                                        : real;
  }

  NodeId variance(NodeId x) {
    const NodeId deviations =
        over_parts(x, [&](NodeId part) { return reduce(Reducer::Moments, part); });
    const bool whole = call_.ddof == std::floor(call_.ddof) && std::abs(call_.ddof) < kMaxI32;
    const Operand ddof = whole ? Operand(Expr(static_cast<i64>(call_.ddof))) : Operand(call_.ddof);
    return with(Op::Div, deviations,
                apply(tensors_, Op::Maximum,
                      {apply(tensors_, Op::Sub, {count(deviations), ddof}), Expr(0)}));
  }

  NodeId norm(NodeId x) {
    const double ord = call_.ord;
    if (ord == 2) {
      return map(Op::Sqrt, reduce(Reducer::Sum, over_parts(x, [&](NodeId part) {
                                    return with(Op::Pow, part, Expr(2));
                                  })));
    }
    const NodeId size = map(Op::Abs, x);
    if (std::isinf(ord))
      return ord > 0 ? with(Op::Maximum, reduce(Reducer::Max, size), Expr(0))
                     : reduce(Reducer::Min, size);
    if (ord == 0)
      return reduce(Reducer::Sum,
                    tensors_.cast(tensors_[size].type, with(Op::NotEqual, size, Expr(0))));
    if (!(ord > 0)) throw InputError("ord must be positive, 0, inf or -inf, not {}", ord);
    return with(Op::Pow, reduce(Reducer::Sum, with(Op::Pow, size, ord)), 1 / ord);
  }

  Tensors& tensors_;
  const ReductionCall& call_;
  std::optional<Runs> runs_;
};

}  // namespace

NodeId build_reduction(Tensors& tensors, const ReductionCall& call) {
  return ReductionBuilder(tensors, call).build();
}

NodeId build_scan(Tensors& tensors, Reducer reducer, NodeId x, int axis) {
  const DType type = widened(tensors[x].type);
  return tensors.scan(reducer, tensors.cast(is_exact(type) ? DType::I64 : type, x), axis);
}

NodeId build_softmax(Tensors& tensors, NodeId x, const std::vector<int>& axes, bool logarithm) {
  const auto over_axes = [&](const char* function, NodeId y) {
    return build_reduction(tensors, {function, y, axes, true});
  };
  // Integers are rounded only once the maximum is off.
  const bool exact = is_exact(tensors[x].type);
  const NodeId values = exact ? tensors.cast(DType::F64, x) : x;
  NodeId shifted = apply_to(tensors, Op::Sub, values, Tensor{over_axes("max", values)});
  if (exact) shifted = tensors.cast(DType::F32, shifted);
  const NodeId terms = apply_to(tensors, Op::Exp, shifted);
  const NodeId total = over_axes("sum", terms);
  if (!logarithm) return apply_to(tensors, Op::Div, terms, Tensor{total});
  return apply_to(tensors, Op::Sub, shifted, Tensor{apply_to(tensors, Op::Log, total)});
}

}  // namespace redtune
