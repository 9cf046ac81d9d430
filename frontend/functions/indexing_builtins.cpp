// Functions that pick parts of a tensor, or put parts together.
#include <array>

#include "frontend/functions/tables.h"
#include "frontend/job_limits.h"
#include "frontend/views.h"

namespace redtune {
namespace {

/// With no axis, a tensor counts as flat.
NodeId flat_unless_axis(FunctionCall& call, NodeId x) {
  return call.has("axis") ? x : call.tensors().reshape(x, {-1});
}

Object take_along_axis(FunctionCall& call) {
  call.bind({"x", "index", "axis"});
  const NodeId x = call.node("x");
  const NodeId index = call.node("index");
  if (!call.mentions("axis")) return Tensor{call.tensors().gather(x, index, call.axis(x))};
  const NodeId source = flat_unless_axis(call, x);
  return Tensor{call.tensors().gather(source, index, call.axis(source, "axis", 0))};
}

/// PyTorch's does not broadcast: the index may be the shorter along any axis.
Object gather(FunctionCall& call) {
  call.bind({"x", "axis", "index"});
  Tensors& tensors = call.tensors();
  NodeId x = call.node("x");
  const NodeId index = call.node("index");
  const int axis = call.axis(x);
  // Tensors::gather refuses ranks that differ.
  if (tensors.rank(x) == tensors.rank(index)) {
    for (int other = 0; other < tensors.rank(x); ++other) {
      if (other != axis) x = tensors.narrow(x, other, 0, tensors[index].shape[other]);
    }
  }
  return Tensor{tensors.gather(x, index, axis)};
}

Object take_call(FunctionCall& call) {
  call.bind({"x", "index", "axis"});
  const NodeId x = flat_unless_axis(call, call.node("x"));
  const NodeId index =
      call.reading("index", [&](const Object& given) { return to_tensor(call.tensors(), given); });
  return Tensor{take(call.tensors(), x, index, call.axis(x, "axis", 0))};
}

Object narrow(FunctionCall& call) {
  call.bind({"x", "axis", "start", "length"});
  const NodeId x = call.node("x");
  const int axis = call.axis(x);
  const Expr start =
      call.tensors().from_front(call.integer("start"), call.tensors()[x].shape[axis]);
  return Tensor{call.tensors().narrow(x, axis, start, call.integer("length"))};
}

Object select(FunctionCall& call) {
  call.bind({"x", "axis", "index"});
  const NodeId x = call.node("x");
  const Expr index = call.integer("index");
  return Tensor{along_axis(call.tensors(), x, call.axis(x), {IndexItem::Kind::Position, index})};
}

Object flip(FunctionCall& call) {
  call.gather_trailing_arguments();
  const std::string parameter = call.has_keyword("dims") ? "axes" : "axis";
  call.bind({"x", parameter});
  NodeId x = call.node("x");
  for (const int axis : call.axes(x, parameter))
    x = along_axis(call.tensors(), x, axis, {.step = -1});
  return Tensor{x};
}

NodeId rolled(Tensors& tensors, NodeId x, int axis, const Expr& shift) {
  const Expr extent = tensors[x].shape[axis];
  const Expr cut = mod(-shift, extent);
  const NodeId tail = tensors.narrow(x, axis, cut, extent - cut);
  return tensors.concatenate({tail, tensors.narrow(x, axis, 0, cut)}, axis);
}

Object roll(FunctionCall& call) {
  const std::string amount = call.has_keyword("shifts") ? "shifts" : "shift";
  const std::string along = call.has_keyword("dims") ? "axes" : "axis";
  call.bind({"x", amount, along});
  Tensors& tensors = call.tensors();
  const NodeId x = call.node("x");
  const Shape shifts = call.integers(amount);
  const std::vector<i64> axes = call.has(along) ? call.fixed_integers(along) : std::vector<i64>{0};
  if (shifts.size() != axes.size()) throw InputError("roll needs one shift for each axis");
  NodeId y = call.has(along) ? x : tensors.reshape(x, {-1});
  for (size_t i = 0; i < axes.size(); ++i)
    y = rolled(tensors, y, tensors.axis_of(y, axes[i]), shifts[i]);
  return Tensor{tensors.reshape(y, tensors[x].shape)};
}

i64 piece_count(const Expr& count) {
  if (!count.is_constant()) throw InputError("the number of pieces must not depend on dims");
  if (!Range{1, kMaxTupleItems}.contains(count.constant_term()))
    throw InputError("the number of pieces must be from 1 to {}", kMaxTupleItems);
  return count.constant_term();
}

/// Consecutive pieces of these lengths, and one more for what they leave.
Tuple cut(Tensors& tensors, NodeId x, int axis, const Shape& lengths) {
  Tuple pieces;
  Expr start = 0;
  for (const Expr& length : lengths) {
    pieces.emplace_back(Tensor{tensors.narrow(x, axis, start, length)});
    start = start + length;
  }
  pieces.emplace_back(Tensor{tensors.narrow(x, axis, start, tensors[x].shape[axis] - start)});
  return pieces;
}

Object chunk(FunctionCall& call) {
  call.bind({"x", "chunks", "axis"});
  Tensors& tensors = call.tensors();
  const NodeId x = call.node("x");
  const int axis = call.axis(x, "axis", 0);
  const Expr extent = tensors[x].shape[axis];
  i64 count = piece_count(call.integer("chunks"));
  const Expr length = ceil_div(extent, count);
  if (extent.is_constant() && extent != 0) count = ceil_div(extent, length).constant_term();
  Tuple pieces = cut(tensors, x, axis, Shape(count - 1, length));
  // PyTorch leaves out an empty last piece, unless all are empty, but a tuple's length is fixed.
  if (!exact_div(extent, count)) {
    const Expr last = extent - (count - 1) * length;
    tensors.require(max(last - 1, -extent),
                    fmt::format("PyTorch would cut axis {} of {} into fewer than {} chunks", axis,
                                tensors.describe(x), count));
  }
  return pieces;
}

/// PyTorch's `split` takes the pieces' lengths.
Tuple split_by_lengths(FunctionCall& call, NodeId x, int axis) {
  Tensors& tensors = call.tensors();
  const Expr extent = tensors[x].shape[axis];
  Shape lengths = call.integers("sections");
  if (call.object("sections").as<Tuple>() == nullptr) {
    const Expr count = exact_div(extent, lengths[0]).value_or(ceil_div(extent, lengths[0]));
    return cut(tensors, x, axis, Shape(piece_count(extent == 0 ? 1 : count) - 1, lengths[0]));
  }
  if (lengths.empty() || !tensors.equate(dot(lengths, Shape(lengths.size(), 1)), extent))
    throw InputError("the lengths must add up to {}", tensors.describe(extent));
  lengths.pop_back();
  return cut(tensors, x, axis, lengths);
}

/// NumPy's takes their number, or the places between them.
Tuple split_at_places(FunctionCall& call, NodeId x, int axis) {
  Tensors& tensors = call.tensors();
  if (call.object("sections").as<Tuple>() == nullptr) {
    const i64 count = piece_count(call.integer("sections"));
    const Expr length = floor_div(tensors[x].shape[axis], count);
    if (!tensors.equate(length * count, tensors[x].shape[axis]))
      throw InputError("axis {} of {} has no {} equal parts", axis, tensors.describe(x), count);
    return cut(tensors, x, axis, Shape(count - 1, length));
  }
  Tuple pieces;
  IndexItem slice;
  for (const Expr& place : call.integers("sections")) {
    slice.stop = place;
    pieces.emplace_back(Tensor{along_axis(tensors, x, axis, slice)});
    slice = {.start = place};
  }
  pieces.emplace_back(Tensor{along_axis(tensors, x, axis, slice)});
  return pieces;
}

Object split(FunctionCall& call) {
  if (call.is(kBare) && call.has_keyword("dim"))
    throw InputError("NumPy's and PyTorch's split differ; write np.split or torch.split");
  call.bind({"x", "sections", "axis"});
  const NodeId x = call.node("x");
  const int axis = call.axis(x, "axis", 0);
  return call.is(kTorch | kMethod) ? split_by_lengths(call, x, axis)
                                   : split_at_places(call, x, axis);
}

Object unbind(FunctionCall& call) {
  call.bind({"x", "axis"});
  const NodeId x = call.node("x");
  const int axis = call.axis(x, "axis", 0);
  Tuple pieces;
  for (i64 i = 0, count = piece_count(call.tensors()[x].shape[axis]); i < count; ++i)
    pieces.emplace_back(
        Tensor{along_axis(call.tensors(), x, axis, {IndexItem::Kind::Position, i})});
  return pieces;
}

std::vector<NodeId> pieces_to_join(FunctionCall& call) {
  call.bind({"tensors", "axis"});
  return call.reading("tensors", [&](const Object& given) {
    if (given.as<Tuple>() == nullptr || given.as<Tuple>()->empty())
      throw InputError("{} takes a list of tensors", call.written());
    std::vector<Operand> pieces;
    for (const Object& item : *given.as<Tuple>())
      pieces.push_back(to_operand(call.tensors(), item));
    return in_common_type(call.tensors(), pieces);
  });
}

Object concatenate(FunctionCall& call) {
  std::vector<NodeId> pieces = pieces_to_join(call);
  if (call.mentions("axis")) {
    for (NodeId& piece : pieces) piece = flat_unless_axis(call, piece);
  }
  return Tensor{call.tensors().concatenate(pieces, call.axis(pieces[0], "axis", 0))};
}

Object stack_call(FunctionCall& call) {
  const std::vector<NodeId> pieces = pieces_to_join(call);
  return Tensor{stack(call.tensors(), pieces, call.has("axis") ? call.fixed_integer("axis") : 0)};
}

/// Broadcasts what NumPy's `pad` takes to a pair for each axis, and gives one side of one pair.
Object side_of(const Object& given, int rank, int axis, int side) {
  const Tuple rows = items_of(given);
  const bool nested = !rows.empty() && rows[0].as<Tuple>() != nullptr;
  if (nested && rows.size() != 1 && std::ssize(rows) != rank)
    throw InputError("expected a pair for each of {} axes", rank);
  const Tuple pair = nested ? items_of(rows[rows.size() == 1 ? 0 : axis]) : rows;
  if (pair.size() != 1 && pair.size() != 2) throw InputError("expected pairs (before, after)");
  return side == 0 ? pair.front() : pair.back();
}

Margin margin_of(FunctionCall& call, NodeId x, const Expr& width, const Object& value) {
  Tensors& tensors = call.tensors();
  const NodeId scalar = cast(tensors, to_operand(tensors, value), tensors[x].type);
  if (tensors.rank(scalar) > 0) throw InputError("a pad's value must be a scalar");
  return {width, scalar};
}

void require_constant_mode(FunctionCall& call) {
  if (call.has("mode") && call.text("mode") != "constant")
    throw InputError("the mode '{}' is not supported; there is only 'constant'", call.text("mode"));
}

/// Its widths are in one list, from the last axis backwards, and a negative one cuts.
Object pytorchs_pad(FunctionCall& call) {
  call.bind({"x", "pad", "mode", "value"});
  require_constant_mode(call);
  Tensors& tensors = call.tensors();
  NodeId x = call.node("x");
  const Shape widths = call.integers("pad");
  if (widths.size() % 2 != 0) throw InputError("F.pad takes two widths for each axis");
  const Object value = call.has("value") ? call.object("value") : Expr(0);
  const auto lost = [](const Expr& width) { return surely_nonnegative(-width) ? -width : 0; };
  for (i64 i = 0; i < std::ssize(widths); i += 2) {
    const int axis = tensors.axis_of(x, -1 - i / 2);
    const Expr& before = widths[i];
    const Expr& after = widths[i + 1];
    x = tensors.narrow(x, axis, lost(before), tensors[x].shape[axis] - lost(before) - lost(after));
    const Margin head = margin_of(call, x, before + lost(before), value);
    x = pad(tensors, x, axis, head, {after + lost(after), head.value});
  }
  return Tensor{x};
}

Object pad_call(FunctionCall& call) {
  if (call.is(kTorch)) return pytorchs_pad(call);
  const bool mode_first =
      call.positional_count() > 2 && call.positional(2).as<std::string>() != nullptr;
  call.bind({"x", "widths", mode_first ? "mode" : "constant_values",
             mode_first ? "constant_values" : "mode"},
            1);
  require_constant_mode(call);
  Tensors& tensors = call.tensors();
  NodeId x = call.node("x");
  const Object values = call.has("constant_values") ? call.object("constant_values") : Expr(0);
  for (int axis = 0, rank = tensors.rank(x); axis < rank; ++axis) {
    const auto margin = [&](int side) {
      const Expr width = call.reading("widths", [&](const Object& widths) {
        return to_integer(tensors, side_of(widths, rank, axis, side));
      });
      return margin_of(call, x, width, side_of(values, rank, axis, side));
    };
    const Margin before = margin(0);
    x = pad(tensors, x, axis, before, margin(1));
  }
  return Tensor{x};
}

constexpr auto kIndexingBuiltins = std::to_array<Builtin>({
    {"take_along_axis", take_along_axis},
    {"gather", gather},
    {"take", take_call},
    {"narrow", narrow},
    {"select", select},
    {"flip", flip},
    {"roll", roll},
    {"chunk", chunk},
    {"split", split},
    {"unbind", unbind},
    {"concatenate", concatenate},
    {"stack", stack_call},
    {"pad", pad_call},
});

}  // namespace

std::span<const Builtin> indexing_builtins() { return kIndexingBuiltins; }

}  // namespace redtune
