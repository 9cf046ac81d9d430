// Functions that tell a tensor's shape, or give all of its elements another one.
#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "frontend/bits.h"
#include "frontend/functions/tables.h"
#include "frontend/views.h"

namespace redtune {
namespace {

Object size(FunctionCall& call) {
  call.bind({"x", "axis"});
  const NodeId x = call.node("x");
  const Shape shape = call.tensors()[x].shape;
  if (call.has("axis")) return shape[call.axis(x)];
  return call.is(kMethod) ? Object(tuple_of(shape)) : product(shape);
}

Object length(FunctionCall& call) {
  call.bind({"x"});
  if (const auto* tuple = call.object("x").as<Tuple>()) return Expr(std::ssize(*tuple));
  const NodeId x = call.node("x");
  return call.tensors()[x].shape[call.tensors().axis_of(x, 0)];
}

/// `x.view` takes a shape or a type.
Object reshape(FunctionCall& call) {
  call.gather_trailing_arguments();
  call.bind({"x", "shape"});
  Tensors& tensors = call.tensors();
  const NodeId x = call.node("x");
  const auto* type = call.written() == "view" ? call.object("shape").as<DType>() : nullptr;
  if (type == nullptr) return Tensor{tensors.reshape(x, call.integers("shape"))};
  return Tensor{bitcast(tensors, x, dtype_of(tensors, call.value("x")), *type), {}, *type};
}

Object flatten(FunctionCall& call) {
  call.bind({"x", "start_dim", "end_dim"});
  Tensors& tensors = call.tensors();
  const NodeId x = call.node("x");
  if (tensors.rank(x) == 0) return Tensor{insert_axes(tensors, x, 0)};
  const int first = call.axis(x, "start_dim", 0);
  const int last = call.axis(x, "end_dim", -1);
  if (last < first) throw InputError("start_dim must not come after end_dim");
  return Tensor{reshape_axes(tensors, x, first, last + 1, {-1})};
}

Object unflatten_axis(FunctionCall& call) {
  call.bind({"x", "axis", "sizes"});
  const NodeId x = call.node("x");
  const int axis = call.axis(x);
  return Tensor{reshape_axes(call.tensors(), x, axis, axis + 1, call.integers("sizes"))};
}

Object unsqueeze(FunctionCall& call) {
  call.bind({"x", "axis"});
  const NodeId x = call.node("x");
  const std::vector<i64> given = call.fixed_integers("axis");
  std::set<int> places;
  for (const i64 axis : given)
    places.insert(new_axis_of(call.tensors(), x, axis, static_cast<int>(given.size())));
  if (places.size() < given.size()) throw InputError("an axis is named twice");
  return Tensor{restore_axes(call.tensors(), x, {places.begin(), places.end()})};
}

Object squeeze(FunctionCall& call) {
  call.bind({"x", "axis"});
  Tensors& tensors = call.tensors();
  const NodeId x = call.node("x");
  std::vector<IndexItem> items(tensors.rank(x));
  for (const int axis : call.axes(x)) {
    const Expr& extent = tensors[x].shape[axis];
    if (extent == 1) {
      items[axis] = {IndexItem::Kind::Position, 0};
    } else if (!surely_nonnegative(extent - 2) && extent != 0) {
      throw InputError("the rank would depend on whether {} is 1; name other axes",
                       tensors.describe(extent));
    } else if (call.has("axis") && call.is(kBare | kNumPy)) {
      throw InputError("axis {} of {} cannot be squeezed", axis, tensors.describe(x));
    }
  }
  return Tensor{tensors.subscript(x, items)};
}

Object swapaxes(FunctionCall& call) {
  call.bind({"x", "dim0", "dim1"});
  const NodeId x = call.node("x");
  const int first = call.axis(x, "dim0");
  const int second = call.axis(x, "dim1");
  if (call.written() == "transpose" && call.is(kMethod) && call.tensors().rank(x) == 2 &&
      first < second && !call.has_keyword("dim1"))
    call.warn("this swaps the axes, as in PyTorch, where NumPy would change nothing; write .T");
  return Tensor{swap_axes(call.tensors(), x, first, second)};
}

Object transpose(FunctionCall& call) {
  if (call.written() == "transpose" &&
      (call.is(kTorch) ||
       (call.is(kMethod) && (call.positional_count() == 3 || call.has_keyword("dim1")))))
    return swapaxes(call);
  call.gather_trailing_arguments();
  call.bind({"x", "axes"});
  const NodeId x = call.node("x");
  return Tensor{call.has("axes") ? call.tensors().transpose(x, call.fixed_integers("axes"))
                                 : reverse_axes(call.tensors(), x)};
}

Object moveaxis(FunctionCall& call) {
  call.bind({"x", "source", "destination"});
  const NodeId x = call.node("x");
  const int from = call.axis(x, "source");
  return Tensor{move_axes(call.tensors(), x, from, call.axis(x, "destination"))};
}

/// In `expand`, -1 keeps an extent.
Object broadcast_to(FunctionCall& call) {
  call.gather_trailing_arguments();
  call.bind({"x", "shape"});
  const NodeId x = call.node("x");
  const Shape own = call.tensors()[x].shape;
  Shape shape = call.integers("shape");
  for (size_t back = 1; back <= std::min(own.size(), shape.size()); ++back) {
    Expr& extent = shape[shape.size() - back];
    if (extent == -1) extent = own[own.size() - back];
  }
  return Tensor{call.tensors().broadcast_to(x, shape)};
}

/// Repeats each element along `axis`, or with `whole` the entire axis.
NodeId repeated(Tensors& tensors, NodeId x, int axis, const Expr& times, bool whole) {
  if (times == 1) return x;
  const int place = whole ? axis : axis + 1;
  x = insert_axes(tensors, x, place);
  Shape shape = tensors[x].shape;
  shape[place] = times;
  return reshape_axes(tensors, tensors.broadcast_to(x, shape), axis, axis + 2, {-1});
}

Object repeat_each(FunctionCall& call) {
  call.bind({"x", "repeats", "axis"});
  Tensors& tensors = call.tensors();
  const NodeId x = call.has("axis") ? call.node("x") : tensors.reshape(call.node("x"), {-1});
  const Expr times = call.integer("repeats");
  return Tensor{repeated(tensors, x, call.axis(x, "axis", 0), times, false)};
}

Object tile(FunctionCall& call) {
  call.gather_trailing_arguments();
  call.bind({"x", "reps"});
  Tensors& tensors = call.tensors();
  NodeId x = call.node("x");
  const Shape counts = call.integers("reps");
  x = insert_axes(tensors, x, 0, std::max(static_cast<int>(counts.size()) - tensors.rank(x), 0));
  int axis = tensors.rank(x);
  for (const Expr& times : std::views::reverse(counts))
    x = repeated(tensors, x, --axis, times, true);
  return Tensor{x};
}

/// NumPy's method takes a count and an axis. PyTorch's tiles, and takes a count for every axis.
/// A call that only one of them accepts has that one's meaning, and any other is refused.
Object repeat(FunctionCall& call) {
  if (!call.is(kMethod) || call.has_keyword("axis") || call.positional_count() < 2)
    return repeat_each(call);
  Tensors& tensors = call.tensors();
  const Shape shape = tensors[as_node(tensors, to_operand(tensors, call.positional(0)))].shape;
  const i64 rank = std::ssize(shape);
  const size_t count = call.positional_count() - 1;
  const Expr* axis = count == 2 ? call.positional(2).as<Expr>() : nullptr;
  const bool names_axis = axis != nullptr && axis->is_constant() && axis->constant_term() < rank;
  if (count > 1 && !names_axis) return tile(call);
  if (std::cmp_less(items_of(call.positional(1)).size() + count - 1, rank) ||
      (names_axis && axis->constant_term() < 0))
    return repeat_each(call);
  // NumPy would take a list for one count, or for a count of each element.
  const Tuple* list = count == 1 ? call.positional(1).as<Tuple>() : nullptr;
  if (list != nullptr && list->size() > 1 && product(shape) != std::ssize(*list)) return tile(call);
  throw InputError("NumPy's and PyTorch's .repeat() differ; use tile or repeat_interleave");
}

constexpr auto kShapeBuiltins = std::to_array<Builtin>({
    {"size", size},
    {"len", length},
    {"reshape", reshape},
    {"view", reshape},
    {"flatten", flatten},
    {"unflatten", unflatten_axis},
    {"unsqueeze", unsqueeze},
    {"squeeze", squeeze},
    {"transpose", transpose},
    {"swapaxes", swapaxes},
    {"moveaxis", moveaxis},
    {"broadcast_to", broadcast_to},
    {"expand", broadcast_to},
    {"repeat", repeat},
    {"repeat_interleave", repeat_each},
    {"tile", tile},
});

}  // namespace

std::span<const Builtin> shape_builtins() { return kShapeBuiltins; }

}  // namespace redtune
