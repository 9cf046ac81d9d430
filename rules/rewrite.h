// Transformations that several rules share.
#pragma once

#include <functional>
#include <map>

#include "ir/schedule/schedule.h"

namespace redtune {

/// Rebuilds values with axes replaced by expressions.
class Rewriter {
 public:
  /// Sees each value once its operands and index are rewritten, and may give another in its place.
  using Hook = std::function<std::optional<ValueId>(const Value&)>;

  Rewriter(Schedule& schedule, std::map<int, Expr> axes, Hook hook = {})
      : schedule_(schedule), axes_(std::move(axes)), hook_(std::move(hook)) {}

  /// Makes `to` the result for `from`, whose operands are then not looked at.
  void replace(ValueId from, ValueId to) { done_[from] = to; }

  ValueId value(ValueId id);
  Expr expr(const Expr& e);
  std::vector<Store> stores(std::vector<Store> stores);

 private:
  Schedule& schedule_;
  std::map<int, Expr> axes_;
  Hook hook_;
  std::map<ValueId, ValueId> done_;
};

/// Gives `loop` a new innermost axis, and returns its variable. An extent of 1 gets none, and 0.
Expr extend_loop(Schedule& schedule, Loop& loop, const Expr& extent);

/// The number of the current position of `loop`, in C order.
Expr position_in(const Loop& loop);
/// What the axes of `loop` are at the position of that `number`.
std::map<int, Expr> axes_at_position(const Loop& loop, const Expr& number);

/// What the axes of `store` are, where its buffer is read at `index`.
std::map<int, Expr> axes_at(const Store& store, const Shape& index);

/// Whether it is a kept axis along which the kernel's columns have separate results.
bool is_batch_axis(const Kernel& kernel, const Axis& axis);

/// Replaces an axis by two, the inner of extent `inner`. Fails unless that divides it.
bool split_axis(Schedule& schedule, Kernel& kernel, Axis axis, const Expr& inner);

struct Split {
  Axis axis;
  Expr inner;
};
using ProposeSplits = std::function<std::vector<Split>(const Atom& quotient)>;
/// Makes the first possible split of those proposed for the divisions in the kernel's indices.
bool split_a_divided_axis(Schedule& schedule, Kernel& kernel, const ProposeSplits& propose);

/// Orders and merges one kernel's axes, whose offsets are flat.
void align_kernel(Schedule& schedule, Kernel& kernel);

/// For kernels of one store each, as they are until MergeReductions.
void drop_unread_kernels(Schedule& schedule);

/// Replaces each kernel by its parts.
void expand_kernels(Schedule& schedule,
                    const std::function<std::vector<Kernel>(const Kernel&)>& parts_of);

/// Makes `kernel` number `k`.
void insert_kernel(Schedule& schedule, size_t k, Kernel kernel);

}  // namespace redtune
