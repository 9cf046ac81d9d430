#include "frontend/reductions.h"

#include <cmath>

#include "frontend/arithmetic.h"
#include "support/error.h"

namespace redtune {
namespace {

class ReductionBuilder {
 public:
  ReductionBuilder(Tensors& tensors, const ReductionCall& call) : tensors_(tensors), call_(call) {}

  NodeId build() {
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
    if (name == "mean") return with(Op::Div, reduce(Reducer::Sum, inexact()), count());
    if (name == "var") return variance(inexact());
    if (name == "std") return map(Op::Sqrt, variance(inexact()));
    if (name == "norm") return norm(inexact());
    if (is_complex(type)) throw InputError("complex values have no order, which {} needs", name);
    if (name == "logsumexp") return reduce(Reducer::ExpSum, inexact());
    if (name == "max" || name == "min")
      return reduce(name == "max" ? Reducer::Max : Reducer::Min, x);
    return reduce(name == "argmax" ? Reducer::ArgMax : Reducer::ArgMin, x);
  }

 private:
  NodeId reduce(Reducer reducer, NodeId x) { return tensors_.reduce(reducer, x, call_.axes); }
  NodeId map(Op op, NodeId x) { return as_node(tensors_, apply(tensors_, op, {Tensor{x}})); }
  NodeId with(Op op, NodeId x, const Operand& y) {
    return as_node(tensors_, apply(tensors_, op, {Tensor{x}, y}));
  }

  Expr count() const {
    Expr total = 1;
    for (const int axis : call_.axes) total = total * tensors_[call_.operand].shape[axis];
    return total;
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
                apply(tensors_, Op::Maximum, {apply(tensors_, Op::Sub, {count(), ddof}), Expr(0)}));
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
};

}  // namespace

NodeId build_reduction(Tensors& tensors, const ReductionCall& call) {
  const NodeId result = ReductionBuilder(tensors, call).build();
  return call.keepdims ? tensors.restore_axes(result, call.axes) : result;
}

}  // namespace redtune
