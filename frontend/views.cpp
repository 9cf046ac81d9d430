#include "frontend/views.h"

#include <algorithm>
#include <numeric>

#include "support/error.h"

namespace redtune {
namespace {

using Item = IndexItem::Kind;

std::vector<i64> axes_in_order(const Tensors& tensors, NodeId x) {
  std::vector<i64> axes(tensors.rank(x));
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// Indexes the leading axes of `x`, one with each of `indices`, whose common shape takes their
/// place.
NodeId take_leading(Tensors& tensors, NodeId x, const std::vector<NodeId>& indices) {
  const Shape shape = tensors.common_shape(indices);
  const auto rank = static_cast<int>(shape.size());
  x = take(tensors, x, tensors.broadcast_to(indices[0], shape), 0);
  for (const NodeId index : std::span(indices).subspan(1)) {
    const NodeId spread =
        insert_axes(tensors, tensors.broadcast_to(index, shape), rank, tensors.rank(x) - rank);
    x = along_axis(tensors, tensors.gather(x, spread, rank), rank, {Item::Position, 0});
  }
  return x;
}

/// Whether no other item stands between those that `counts`.
template <class Counts>
bool are_neighbours(const std::vector<IndexItem>& items, Counts counts) {
  const auto after = std::find_if_not(std::ranges::find_if(items, counts), items.end(), counts);
  return std::none_of(after, items.end(), counts);
}

bool is_tensor_index(const IndexItem& item) { return item.tensor.has_value(); }

/// Whether the axes of the tensors among `items` take the place of those that they index, and do
/// not go to the front. NumPy counts integers among the tensors, and PyTorch applies them first.
bool stay_in_place(const Tensors& tensors, NodeId x, const std::vector<IndexItem>& items) {
  const auto is_index = [](const IndexItem& item) {
    return item.tensor || item.kind == Item::Position;
  };
  if (are_neighbours(items, is_index)) return true;
  std::vector<IndexItem> left = tensors.spelled_out(x, items);
  std::erase_if(left, [&](const IndexItem& item) {
    return item.kind == Item::Position || (item.tensor && tensors.rank(*item.tensor) == 0);
  });
  if (std::ranges::any_of(left, is_tensor_index) && !left.front().tensor &&
      are_neighbours(left, is_tensor_index))
    throw InputError(
        "NumPy and PyTorch order the axes differently where a slice parts these indices; index "
        "twice");
  return false;
}

}  // namespace

NodeId reverse_axes(Tensors& tensors, NodeId x) {
  std::vector<i64> axes = axes_in_order(tensors, x);
  std::ranges::reverse(axes);
  return tensors.transpose(x, axes);
}

NodeId swap_axes(Tensors& tensors, NodeId x, i64 first, i64 second) {
  std::vector<i64> axes = axes_in_order(tensors, x);
  std::swap(axes[tensors.axis_of(x, first)], axes[tensors.axis_of(x, second)]);
  return tensors.transpose(x, axes);
}

NodeId move_axes(Tensors& tensors, NodeId x, int from, int to, int count) {
  std::vector<i64> axes = axes_in_order(tensors, x);
  const auto at = [&](int place) { return axes.begin() + place; };
  if (from < to)
    std::rotate(at(from), at(from + count), at(to + count));
  else
    std::rotate(at(to), at(from), at(from + count));
  return tensors.transpose(x, axes);
}

NodeId along_axis(Tensors& tensors, NodeId x, int axis, const IndexItem& item) {
  std::vector<IndexItem> items(axis);
  items.push_back(item);
  return tensors.subscript(x, items);
}

NodeId insert_axes(Tensors& tensors, NodeId x, int axis, int count) {
  std::vector<IndexItem> items(axis);
  items.insert(items.end(), count, {Item::NewAxis});
  return tensors.subscript(x, items);
}

NodeId restore_axes(Tensors& tensors, NodeId x, const std::vector<int>& axes) {
  std::vector<IndexItem> items(tensors[x].shape.size() + axes.size());
  for (const int axis : axes) items[axis].kind = Item::NewAxis;
  return tensors.subscript(x, items);
}

NodeId reshape_axes(Tensors& tensors, NodeId x, int first, int end, Shape extents) {
  Shape shape = tensors[x].shape;
  if (const auto open = std::ranges::find(extents, Expr(-1)); open != extents.end()) {
    *open = 1;
    *open = floor_div(product(std::span(shape).subspan(first, end - first)), product(extents));
  }
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + end), extents.begin(),
               extents.end());
  return tensors.reshape(x, std::move(shape));
}

int new_axis_of(const Tensors& tensors, NodeId x, i64 axis, int more) {
  const i64 rank = tensors.rank(x) + more;
  if (axis < -rank || axis >= rank)
    throw InputError("{} has no place {} for a new axis", tensors.describe(x), axis);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

NodeId stack(Tensors& tensors, std::vector<NodeId> pieces, i64 axis) {
  const NodeId first = pieces.front();
  const int place = new_axis_of(tensors, first, axis);
  for (NodeId& piece : pieces) {
    if (tensors.rank(piece) != tensors.rank(first))
      throw InputError("cannot stack {} with {}", tensors.describe(first), tensors.describe(piece));
    piece = insert_axes(tensors, piece, place);
  }
  return tensors.concatenate(pieces, place);
}

NodeId pad(Tensors& tensors, NodeId x, int axis, const Margin& before, const Margin& after) {
  const auto filled = [&](const Margin& margin) {
    tensors.require(margin.width, fmt::format("the width {} of a pad is negative",
                                              tensors.describe(margin.width)));
    Shape shape = tensors[x].shape;
    shape[axis] = margin.width;
    return tensors.broadcast_to(margin.value, shape);
  };
  const NodeId head = filled(before);
  const NodeId tail = filled(after);
  return tensors.concatenate({head, x, tail}, axis);
}

NodeId take(Tensors& tensors, NodeId x, NodeId index, int axis) {
  const int rank = tensors.rank(index);
  if (rank == 0) {
    return along_axis(tensors, take(tensors, x, insert_axes(tensors, index, 0), axis), axis,
                      {Item::Position, 0});
  }
  const int later = tensors.rank(x) - axis - 1;
  const NodeId spread = insert_axes(tensors, insert_axes(tensors, index, rank, later), 0, axis);
  return tensors.gather(insert_axes(tensors, x, axis + 1, rank - 1), spread, axis);
}

NodeId index_with_tensors(Tensors& tensors, NodeId x, std::vector<IndexItem> items) {
  if (std::ranges::none_of(items, is_tensor_index)) return tensors.subscript(x, items);
  const bool together = stay_in_place(tensors, x, items);
  items = tensors.spelled_out(x, std::move(items));
  x = tensors.subscript(x, items);
  std::erase_if(items, [](const IndexItem& item) { return item.kind == Item::Position; });

  // Each item that is left stands for one axis of `x`.
  std::vector<int> axes;
  std::vector<NodeId> indices;
  for (int axis = 0; const IndexItem& item : items) {
    if (item.tensor) {
      axes.push_back(axis);
      indices.push_back(*item.tensor);
    }
    ++axis;
  }
  const auto count = static_cast<int>(axes.size());
  if (count == 1) return take(tensors, x, indices[0], axes[0]);
  for (int i = 0; i < count; ++i) x = move_axes(tensors, x, axes[i], i);
  const int others = tensors.rank(x) - count;
  x = take_leading(tensors, x, indices);
  return move_axes(tensors, x, 0, together ? axes[0] : 0, tensors.rank(x) - others);
}

}  // namespace redtune
