// Rearrangements that are made of the few views of Tensors. None of them costs a kernel.
#pragma once

#include "frontend/tensors.h"

namespace redtune {

/// `x.T`.
NodeId reverse_axes(Tensors& tensors, NodeId x);
NodeId swap_axes(Tensors& tensors, NodeId x, i64 first, i64 second);
/// Takes `count` neighbouring axes from place `from` to place `to`.
NodeId move_axes(Tensors& tensors, NodeId x, int from, int to, int count = 1);
/// `x` with `item` as its index along one axis.
NodeId along_axis(Tensors& tensors, NodeId x, int axis, const IndexItem& item);
/// Puts `count` axes of extent 1 at place `axis`.
NodeId insert_axes(Tensors& tensors, NodeId x, int axis, int count = 1);
/// Puts reduced `axes` back, with extent 1.
NodeId restore_axes(Tensors& tensors, NodeId x, const std::vector<int>& axes);
/// Gives the axes from `first` up to `end` other extents, of which one may be -1.
NodeId reshape_axes(Tensors& tensors, NodeId x, int first, int end, Shape extents);
/// The place of a new axis among those of `x` and `more - 1` other new ones.
int new_axis_of(const Tensors& tensors, NodeId x, i64 axis, int more = 1);

NodeId stack(Tensors& tensors, std::vector<NodeId> pieces, i64 axis);

/// What `pad` puts on one side of an axis.
struct Margin {
  Expr width = 0;
  NodeId value = 0;  ///< A scalar of the tensor's type.
};
NodeId pad(Tensors& tensors, NodeId x, int axis, const Margin& before, const Margin& after);

/// The axes of `index` take the place of `axis`.
NodeId take(Tensors& tensors, NodeId x, NodeId index, int axis);
/// `x[...]`, where some items may be tensors of indices.
NodeId index_with_tensors(Tensors& tensors, NodeId x, std::vector<IndexItem> items);

}  // namespace redtune
