#include "frontend/bits.h"

#include "frontend/arithmetic.h"
#include "frontend/views.h"
#include "support/error.h"

namespace redtune {

NodeId bitcast(Tensors& tensors, NodeId x, DType from, DType to) {
  using enum DType;
  if (size_of(from) != size_of(to))
    throw InputError("{} and {} differ in size, so neither can be viewed as the other",
                     name_of(from), name_of(to));
  if (from == to) return from == F8E5M2 ? x : tensors.cast(from, x);
  if (is_complex(from) || is_complex(to) || to == Bool)
    throw InputError("the bits of {} cannot be viewed as {}", name_of(from), name_of(to));
  if (is_exact(from) && is_exact(to)) return tensors.cast(to, x);
  // An f8e5m2 is the upper half of an f16. Casts and stores would saturate its infinities.
  if (from == F8E5M2) {
    const NodeId upper = apply_to(tensors, Op::ShiftRight, bitcast(tensors, x, F16, U16), Expr(8));
    return bitcast(tensors, tensors.cast(U8, upper), U8, to);
  }
  if (to == F8E5M2) {
    const NodeId byte = tensors.cast(U16, bitcast(tensors, x, from, U8));
    return tensors.cast(
        F32, bitcast(tensors, apply_to(tensors, Op::ShiftLeft, byte, Expr(8)), U16, F16));
  }
  return tensors.pointwise(Op::Bitcast, to, {tensors.cast(from, x)});
}

NodeId pack_e2m1(Tensors& tensors, NodeId x) {
  const int last = tensors.axis_of(x, -1);
  const Expr length = tensors[x].shape[last];
  if (!tensors.equate(floor_div(length, 2) * 2, length))
    throw InputError("f4e2m1x2 packs pairs, but the last axis of {} is odd", tensors.describe(x));
  const NodeId codes = tensors.cast(DType::I32, apply_to(tensors, Op::E2m1Code, x));
  const NodeId pairs = reshape_axes(tensors, codes, last, last + 1, {-1, 2});
  const NodeId places =
      apply_to(tensors, Op::ShiftLeft, tensors.cast(DType::I32, tensors.arange(2)), Expr(2));
  // As a sum over each pair, it joins the kernel that finds the blocks' scales.
  const NodeId halves = apply_to(tensors, Op::ShiftLeft, pairs, Tensor{places});
  return tensors.cast(DType::U8, tensors.reduce(Reducer::Sum, halves, {last + 1}));
}

}  // namespace redtune
