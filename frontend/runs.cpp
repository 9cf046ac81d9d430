#include "frontend/runs.h"

#include "support/error.h"

namespace redtune {

Runs::Runs(Tensors& tensors, NodeId x, int axis, NodeId offsets, bool spreads)
    : tensors_(tensors),
      rank_(tensors.rank(x)),
      axis_(axis),
      extent_(tensors[x].shape[axis]),
      spreads_(spreads) {
  if (!is_integer(tensors[offsets].type) || tensors.rank(offsets) != 1)
    throw InputError("offsets must be a vector of integers, not {}", tensors.describe(offsets));
  const Expr count = tensors[offsets].shape[0];
  tensors.require(count - 1, "offsets must have one element more than there are runs");
  tensors.note_offsets(offsets, extent_);
  offsets_ = tensors.cast(DType::I64, offsets);
  edges_ =
      apply_to(tensors_, Op::Minimum, apply_to(tensors_, Op::Maximum, offsets_, Expr(0)), extent_);
  if (!spreads) return;
  const NodeId first = tensors.narrow(edges_, 0, 0, 1);
  edges_ = tensors.concatenate({first, edges_, tensors.narrow(edges_, 0, count - 1, 1)}, 0);
}

NodeId Runs::lengths() const {
  const Expr count = tensors_[edges_].shape[0] - 1;
  const NodeId begins = tensors_.narrow(edges_, 0, 0, count);
  return along_axis(
      apply_to(tensors_, Op::Sub, tensors_.narrow(edges_, 0, 1, count), Tensor{begins}));
}

NodeId Runs::spread(NodeId results) const {
  const NodeId passed = tensors_.locate(offsets_, extent_);
  const NodeId run = spreads_ ? passed : apply_to(tensors_, Op::Sub, passed, Expr(1));
  return tensors_.gather(results, along_axis(run), axis_);
}

NodeId Runs::along_axis(NodeId vector) const {
  std::vector<IndexItem> items(rank_, {IndexItem::Kind::NewAxis});
  items[axis_] = {};
  return tensors_.subscript(vector, items);
}

}  // namespace redtune
