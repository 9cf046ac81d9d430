// The runs into which `offsets=` cuts an axis.
#pragma once

#include "frontend/arithmetic.h"

namespace redtune {

class Runs {
 public:
  /// Throws InputError unless `offsets` is a vector of integers. With `spreads`, there is an
  /// empty run at each end, which stands for the places there that lie in none.
  Runs(Tensors& tensors, NodeId x, int axis, NodeId offsets, bool spreads);

  NodeId reduce(Reducer reducer, NodeId x) const {
    return tensors_.reduce_runs(reducer, x, axis_, edges_, offsets_);
  }
  /// The runs' lengths, in a shape that broadcasts against their results.
  NodeId lengths() const;
  /// Gives each place of the axis the result of its run.
  NodeId spread(NodeId results) const;

 private:
  NodeId along_axis(NodeId vector) const;

  Tensors& tensors_;
  int rank_;
  int axis_;
  Expr extent_;
  bool spreads_;
  NodeId offsets_ = 0;
  NodeId edges_ = 0;  ///< The same clamped to the axis, with those of any empty runs.
};

}  // namespace redtune
