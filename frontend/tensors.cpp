#include "frontend/tensors.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "frontend/job_limits.h"
#include "support/error.h"

namespace redtune {
void Tensors::require(const Expr& nonnegative, const std::string& otherwise) {
  if (surely_nonnegative(nonnegative)) return;
  if (surely_nonnegative(-1 - nonnegative)) throw InputError("{}", otherwise);
  if (std::ranges::count(signature_.requirements, nonnegative, &Requirement::nonnegative) == 0) {
    signature_.requirements.push_back({nonnegative, otherwise});
  }
}

void Tensors::check_size(DType type, const Shape& shape) const {
  if (shape.size() > kMaxRank)
    throw InputError("a tensor has {} axes; the limit is {}", shape.size(), kMaxRank);
  const Expr bytes = product(shape) * size_of(type);
  if (bytes.constant_term() > kMaxTensorBytes) {
    throw InputError("{} is larger than the limit of 2^56 bytes", signature_.describe(type, shape));
  }
}

int Tensors::axis_of(NodeId x, i64 axis) const {
  const i64 rank = std::ssize((*this)[x].shape);
  if (axis < -rank || axis >= rank) throw InputError("{} has no axis {}", describe(x), axis);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

NodeId Tensors::add(Node node) {
  check_size(node.type, node.shape);
  if (program_.nodes.size() >= kMaxNodes)
    throw InputError("the program has more than {} operations", kMaxNodes);
  return program_.nodes.add(std::move(node));
}

NodeId Tensors::input(int argument) {
  const Argument& given = signature_.arguments[argument];
  return add({.kind = Node::Kind::Input,
              .type = widened(given.type),
              .shape = given.shape,
              .argument = argument});
}

NodeId Tensors::constant(DType type, Literal literal) {
  return add({.kind = Node::Kind::Constant, .type = type, .literal = literal});
}

NodeId Tensors::integer(DType type, const Expr& value) {
  if (!value.is_constant())
    return cast(type, add({.kind = Node::Kind::Integer, .type = DType::I64, .integer = value}));
  const i64 number = value.constant_term();
  if (!is_exact(type)) return constant(type, {.re = static_cast<double>(number)});
  if (!range_of(type).contains(number))
    throw InputError("{} does not fit in {}", number, name_of(type));
  return constant(type, {.whole = number});
}

NodeId Tensors::arange(const Expr& count) {
  return add({.kind = Node::Kind::Arange, .type = DType::I64, .shape = {max(count, 0)}});
}

/// Formulas such as `N // 2` and `N - N // 2`, or `min(N, 4)` and 4, agree for some dims only. They
/// are tried at two large values that many numbers divide, and at the odd ones after those.
bool Tensors::may_agree(const Expr& a, const Expr& b) const {
  constexpr i64 kDivisible = 20160;
  const auto agree_at = [&](i64 scale, i64 rest) {
    std::vector<Range> point;
    for (const Dim& dim : signature_.dims) {
      const i64 unit =
          dim.multiple_of < kMaxI32 ? std::lcm(kDivisible, dim.multiple_of) : kDivisible;
      const i64 value = unit * (scale + 2 * std::ssize(point)) + rest;
      point.push_back({value, value});
    }
    return bounds(a - b, point) == Range{0, 0};
  };
  return (agree_at(1, 0) && agree_at(2, 0)) || (agree_at(1, 1) && agree_at(2, 1));
}

bool Tensors::equate(const Expr& a, const Expr& b) {
  if (a == b) return true;
  if (!may_agree(a, b)) return false;
  const std::string why =
      fmt::format("the extents {} and {} must be equal", describe(a), describe(b));
  require(a - b, why);
  require(b - a, why);
  return true;
}

std::optional<Shape> Tensors::broadcast_shapes(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || b[i] == 1) continue;
    if (a[i] != 1 && equate(a[i], b[i])) {
      if (b[i].size() < a[i].size()) a[i] = b[i];
    } else if (a[i] == 1 || equate(a[i], 1)) {
      a[i] = b[i];
    } else if (!equate(b[i], 1)) {
      return std::nullopt;
    }
  }
  return a;
}

Shape Tensors::common_shape(const std::vector<NodeId>& operands) {
  Shape shape;
  NodeId widest = operands[0];
  for (const NodeId operand : operands) {
    const std::optional<Shape> common = broadcast_shapes(shape, (*this)[operand].shape);
    if (!common)
      throw InputError("cannot broadcast {} with {}", describe(widest), describe(operand));
    if (*common != shape) widest = operand;
    shape = *common;
  }
  return shape;
}

NodeId Tensors::pointwise(Op op, DType type, std::vector<NodeId> operands) {
  const Shape shape = common_shape(operands);
  for (NodeId& operand : operands) operand = broadcast(operand, shape);
  return add({.kind = Node::Kind::Pointwise,
              .type = type,
              .shape = shape,
              .operands = std::move(operands),
              .op = op});
}

NodeId Tensors::cast(DType type, NodeId x) {
  const DType from = (*this)[x].type;
  if (from == type) return x;
  if (is_complex(from) && !is_complex(type)) {
    if (type == DType::Bool) return pointwise(Op::NotEqual, type, {x, integer(from, 0)});
    return cast(type, pointwise(Op::Real, real_part(from), {x}));
  }
  return pointwise(Op::Cast, type, {x});
}

NodeId Tensors::view(NodeId x, Shape shape, std::vector<Subscript> subscripts) {
  Node node = (*this)[x];
  bool same = node.shape == shape;
  for (size_t i = 0; i < subscripts.size(); ++i)
    same &= subscripts[i] == Subscript{0, 1, static_cast<int>(i)};
  if (same) return x;
  if (node.kind != Node::Kind::Constant && node.kind != Node::Kind::Integer) {
    node = {.kind = Node::Kind::View,
            .type = node.type,
            .operands = {x},
            .subscripts = std::move(subscripts)};
  }
  node.shape = std::move(shape);
  return add(std::move(node));
}

NodeId Tensors::broadcast(NodeId x, const Shape& shape) {
  const Shape& own = (*this)[x].shape;
  std::vector<Subscript> subscripts;
  for (size_t i = 0, along = shape.size() - own.size(); i < own.size(); ++i, ++along) {
    const bool runs = own[i] == shape[along] || (own[i] != 1 && may_agree(own[i], shape[along]));
    subscripts.push_back({.along = runs ? static_cast<int>(along) : -1});
  }
  return view(x, shape, std::move(subscripts));
}

NodeId Tensors::broadcast_to(NodeId x, const Shape& shape) {
  const Shape own = (*this)[x].shape;
  const std::string misfit = fmt::format("cannot broadcast {} to {}", describe(x),
                                         signature_.describe((*this)[x].type, shape));
  if (own.size() > shape.size()) throw InputError("{}", misfit);
  for (const Expr& extent : shape) require(extent, misfit);
  for (size_t i = 0, along = shape.size() - own.size(); i < own.size(); ++i, ++along) {
    if (own[i] != 1 && !equate(own[i], shape[along])) throw InputError("{}", misfit);
  }
  return broadcast(x, shape);
}

NodeId Tensors::narrow(NodeId x, int axis, const Expr& start, const Expr& count) {
  Shape shape = (*this)[x].shape;
  const std::string outside = fmt::format("axis {} of {} has no {} elements from {} on", axis,
                                          describe(x), describe(count), describe(start));
  for (const Expr& room : {start, count, shape[axis] - start - count}) require(room, outside);
  std::vector<Subscript> subscripts;
  for (int i = 0; i < rank(x); ++i) subscripts.push_back({i == axis ? start : 0, 1, i});
  shape[axis] = count;
  return view(x, std::move(shape), std::move(subscripts));
}

NodeId Tensors::concatenate(std::vector<NodeId> pieces, int axis) {
  const NodeId first = pieces.front();
  Shape shape = (*this)[first].shape;
  Expr total = 0;
  for (NodeId& piece : pieces) {
    const Shape own = (*this)[piece].shape;
    if (own.size() == shape.size()) shape[axis] = own[axis];
    if (!std::ranges::equal(own, shape,
                            [&](const Expr& a, const Expr& b) { return equate(a, b); })) {
      throw InputError("cannot join {} with {} along axis {}", describe(first), describe(piece),
                       axis);
    }
    piece = broadcast(piece, shape);
    total = total + own[axis];
  }
  std::erase_if(pieces, [&](NodeId piece) { return (*this)[piece].shape[axis] == 0; });
  if (pieces.size() <= 1) return pieces.empty() ? first : pieces[0];
  shape[axis] = total;
  return add({.kind = Node::Kind::Concatenate,
              .type = (*this)[first].type,
              .shape = std::move(shape),
              .operands = std::move(pieces),
              .axes = {axis}});
}

Expr Tensors::from_front(const Expr& index, const Expr& extent) {
  if (!surely_nonnegative(index) && surely_nonnegative(-index)) {
    require(-1 - index, fmt::format("the index {} must be negative", describe(index)));
    return extent + index;
  }
  require(index, fmt::format("the index {} must not be negative", describe(index)));
  return index;
}

/// Each bound is clamped only on the side on which the slice could reach outside, since past the
/// other it is empty. That keeps the formulas for slices of slices short.
std::pair<Expr, Expr> Tensors::slice(const IndexItem& item, const Expr& extent) {
  if (item.step == 0) throw InputError("a slice's step must not be 0");
  const bool forward = item.step > 0;
  const Expr low = forward ? 0 : -1;
  const Expr high = extent + low;
  const auto not_below = [&](const std::optional<Expr>& bound) {
    return bound ? max(from_front(*bound, extent), low) : low;
  };
  const auto not_above = [&](const std::optional<Expr>& bound) {
    return bound ? min(from_front(*bound, extent), high) : high;
  };
  const Expr start = forward ? not_below(item.start) : not_above(item.start);
  const Expr stop = forward ? not_above(item.stop) : not_below(item.stop);
  const Expr count = ceil_div(max(forward ? stop - start : start - stop, 0), abs(Expr(item.step)));
  return {count == 0 ? 0 : start, count};
}

std::vector<IndexItem> Tensors::spelled_out(NodeId x, std::vector<IndexItem> items) const {
  using Item = IndexItem::Kind;
  const i64 ellipses = std::ranges::count(items, Item::Ellipsis, &IndexItem::kind);
  const i64 spare = rank(x) - std::ssize(items) + ellipses +
                    std::ranges::count(items, Item::NewAxis, &IndexItem::kind);
  if (ellipses > 1) throw InputError("an index may have only one `...`");
  if (spare < 0) throw InputError("too many indices for {}", describe(x));

  auto gap = std::ranges::find(items, Item::Ellipsis, &IndexItem::kind);
  if (ellipses > 0) gap = items.erase(gap);
  items.insert(gap, spare, IndexItem{});
  return items;
}

NodeId Tensors::subscript(NodeId x, const std::vector<IndexItem>& items) {
  using Item = IndexItem::Kind;
  const Shape& own = (*this)[x].shape;
  Shape shape;
  std::vector<Subscript> subscripts;
  for (const IndexItem& item : spelled_out(x, items)) {
    if (item.kind == Item::NewAxis) {
      shape.emplace_back(1);
      continue;
    }
    const Expr& extent = own[subscripts.size()];
    if (item.kind == Item::Slice) {
      const auto [start, count] = slice(item, extent);
      subscripts.push_back({start, item.step, static_cast<int>(shape.size())});
      shape.push_back(count);
    } else {
      const Expr given = item.start.value_or(0);
      const Expr position = from_front(given, extent);
      require(min(position, extent - 1 - position),
              fmt::format("the index {} is outside axis {} of {}", describe(given),
                          subscripts.size(), describe(x)));
      subscripts.push_back({position});
    }
  }
  return view(x, std::move(shape), std::move(subscripts));
}

NodeId Tensors::transpose(NodeId x, const std::vector<i64>& axes) {
  const Shape& own = (*this)[x].shape;
  Shape shape;
  std::vector<Subscript> subscripts(own.size());
  for (const i64 axis : axes) {
    subscripts[axis_of(x, axis)].along = static_cast<int>(shape.size());
    shape.push_back(own[axis_of(x, axis)]);
  }
  if (axes.size() != own.size() || std::ranges::count(subscripts, -1, &Subscript::along) > 0) {
    throw InputError("the axes must name each axis of {} once", describe(x));
  }
  return view(x, std::move(shape), std::move(subscripts));
}

NodeId Tensors::reshape(NodeId x, Shape shape) {
  const Node& own = (*this)[x];
  const std::string misfit =
      fmt::format("cannot reshape {} to {}", describe(x), signature_.describe(own.type, shape));
  const Expr count = product(own.shape);
  if (const auto open = std::ranges::find(shape, Expr(-1)); open != shape.end()) {
    *open = 1;
    if (product(shape) == 0) throw InputError("{}", misfit);
    *open = floor_div(count, product(shape));
  }
  for (const Expr& extent : shape) require(extent, misfit);
  require(count - product(shape), misfit);
  require(product(shape) - count, misfit);
  return shape == own.shape ? x
                            : add({.kind = Node::Kind::Reshape,
                                   .type = own.type,
                                   .shape = std::move(shape),
                                   .operands = {x}});
}

NodeId Tensors::gather(NodeId x, NodeId index, int axis) {
  if (!is_integer((*this)[index].type))
    throw InputError("indices must be integers, not {}", describe(index));
  Shape source = (*this)[x].shape;
  const Expr extent = std::exchange(source[axis], 1);
  const std::optional<Shape> shape = broadcast_shapes(source, (*this)[index].shape);
  if (!shape || source.size() != (*this)[index].shape.size()) {
    throw InputError("the indices {} do not match {} on the other axes", describe(index),
                     describe(x));
  }
  source = *shape;
  source[axis] = extent;
  const DType type = widened((*this)[x].type);
  return add(
      {.kind = Node::Kind::Gather,
       .type = type,
       .shape = *shape,
       .operands = {broadcast(cast(type, x), source), broadcast(cast(DType::I64, index), *shape)},
       .axes = {axis}});
}

NodeId Tensors::reduce(Reducer reducer, NodeId x, const std::vector<int>& axes) {
  const Node& own = (*this)[x];
  Shape shape;
  for (int i = 0; i < std::ssize(own.shape); ++i) {
    if (std::ranges::count(axes, i) == 0)
      shape.push_back(own.shape[i]);
    else if (is_arg(reducer))
      require(own.shape[i] - 1,
              fmt::format("{} over an empty axis of {}", name_of(reducer), describe(x)));
  }
  return add({.kind = Node::Kind::Reduce,
              .type = is_arg(reducer) ? DType::I64 : own.type,
              .shape = shape,
              .operands = {x},
              .reducer = reducer,
              .axes = axes});
}

NodeId Tensors::scan(Reducer reducer, NodeId x, int axis) {
  const Node& own = (*this)[x];
  if (own.shape[axis] == 1) return x;
  return add({.kind = Node::Kind::Scan,
              .type = own.type,
              .shape = own.shape,
              .operands = {x},
              .reducer = reducer,
              .axes = {axis}});
}

NodeId Tensors::top(NodeId x, int axis, i64 count, bool largest) {
  Shape shape = (*this)[x].shape;
  require(
      std::exchange(shape[axis], count) - count,
      fmt::format("topk cannot take {} elements along axis {} of {}", count, axis, describe(x)));
  return add({.kind = Node::Kind::Top,
              .type = DType::I64,
              .shape = shape,
              .operands = {x},
              .reducer = largest ? Reducer::ArgMax : Reducer::ArgMin,
              .axes = {axis}});
}

NodeId Tensors::reduce_runs(Reducer reducer, NodeId x, int axis, NodeId edges, NodeId offsets) {
  Shape shape = (*this)[x].shape;
  shape[axis] = (*this)[edges].shape[0] - 1;
  return add({.kind = Node::Kind::Runs,
              .type = is_arg(reducer) ? DType::I64 : (*this)[x].type,
              .shape = shape,
              .operands = {x, edges, offsets},
              .reducer = reducer,
              .axes = {axis}});
}

NodeId Tensors::locate(NodeId offsets, const Expr& extent) {
  const Expr count = (*this)[offsets].shape[0];
  const bool few = count.is_constant() && count.constant_term() < kMaxI32;
  return add({.kind = Node::Kind::Locate,
              .type = few ? DType::I32 : DType::I64,
              .shape = {extent},
              .operands = {offsets}});
}

void Tensors::note_offsets(NodeId x, const Expr& last) {
  if ((*this)[x].kind != Node::Kind::Input) return;
  Argument& input = signature_.arguments[(*this)[x].argument];
  if (!input.values && !input.offsets) input.offsets = {last};
}

}  // namespace redtune
