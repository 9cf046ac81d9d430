#include "rules/rewrite.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

namespace redtune {

ValueId Rewriter::value(ValueId id) {
  if (const auto found = done_.find(id); found != done_.end()) return found->second;
  Value next = schedule_.values[id];
  for (ValueId& operand : next.operands) operand = value(operand);
  for (Expr& e : next.index) e = expr(e);
  if (const std::optional<ValueId> replacement = hook_ ? hook_(next) : std::nullopt)
    return done_[id] = *replacement;
  if (next.kind == Value::Kind::Load) return done_[id] = schedule_.load(next.buffer, next.index);
  if (next.kind == Value::Kind::Index) return done_[id] = schedule_.index(next.type, next.index[0]);
  if (next.kind == Value::Kind::Ranked)
    return done_[id] = schedule_.ranked(next.operands[0], next.field, next.index[0]);
  return done_[id] = schedule_.values.add(std::move(next));
}

Expr Rewriter::expr(const Expr& e) {
  return substitute(e, [&](const Atom& atom) -> std::optional<Expr> {
    if (atom.kind == Atom::Kind::Data) return Expr::data(value(atom.id), atom.a);
    const auto found = axes_.find(atom.id);
    return atom.kind == Atom::Kind::Axis && found != axes_.end() ? std::optional(found->second)
                                                                 : std::nullopt;
  });
}

std::vector<Store> Rewriter::stores(std::vector<Store> stores) {
  for (Store& store : stores) {
    store.value = value(store.value);
    if (store.only_if) store.only_if = value(*store.only_if);
    for (Expr& e : store.index) e = expr(e);
  }
  return stores;
}

Expr extend_loop(Schedule& schedule, Loop& loop, const Expr& extent) {
  return extent == 1 ? 0 : loop.axes.emplace_back(schedule.new_axis(extent)).variable();
}

Expr position_in(const Loop& loop) { return dot(loop.variables(), dense_strides(loop.extents())); }

std::map<int, Expr> axes_at_position(const Loop& loop, const Expr& number) {
  const Shape index = unflatten(number, loop.extents());
  std::map<int, Expr> axes;
  for (size_t i = 0; i < index.size(); ++i) axes[loop.axes[i].id] = index[i];
  return axes;
}

std::map<int, Expr> axes_at(const Store& store, const Shape& index) {
  std::map<int, Expr> axes;
  for (size_t i = 0; i < store.index.size(); ++i) {
    // Where an axis was split, each part is one digit of the index.
    for_each_atom(store.index[i], [&](const Atom& axis) {
      if (axis.kind != Atom::Kind::Axis) return;
      const Expr stride = stride_along(store.index[i], axis.id).value_or(1);
      axes[axis.id] =
          store.index[i].as_atom() != nullptr ? index[i] : mod(floor_div(index[i], stride), axis.a);
    });
  }
  return axes;
}

bool is_batch_axis(const Kernel& kernel, const Axis& axis) {
  return std::ranges::any_of(kernel.stores, [&](const Store& store) {
    return store.level == Level::Column &&
           std::ranges::any_of(store.index, [&](const Expr& e) { return uses_axis(e, axis.id); });
  });
}

bool split_a_divided_axis(Schedule& schedule, Kernel& kernel, const ProposeSplits& propose) {
  std::vector<Split> splits;
  for (const ValueId id : schedule.values_of(kernel)) {
    for (const Expr& e : schedule.values[id].index) {
      for_each_atom(e, [&](const Atom& atom) {
        if (atom.kind == Atom::Kind::Div)
          std::ranges::move(propose(atom), std::back_inserter(splits));
      });
    }
  }
  if (kernel.kept.axes.size() + kernel.swept.axes.size() >= 2 * kMaxRank) return false;
  return std::ranges::any_of(splits, [&](const Split& split) {
    return split_axis(schedule, kernel, split.axis, split.inner);
  });
}

bool split_axis(Schedule& schedule, Kernel& kernel, Axis axis, const Expr& inner) {
  if (kernel.ranking && axis.id == kernel.ranking->rank.id) return false;
  const std::optional<Expr> outer = exact_div(axis.extent, inner);
  if (!outer || *outer == 1 || *outer == 0 || inner == 1 || !surely_nonnegative(inner))
    return false;
  const std::vector<Axis> halves = {schedule.new_axis(*outer), schedule.new_axis(inner)};
  for (std::vector<Axis>* axes : {&kernel.kept.axes, &kernel.swept.axes}) {
    const auto found = std::ranges::find(*axes, axis.id, &Axis::id);
    if (found != axes->end()) axes->insert(axes->erase(found), halves.begin(), halves.end());
  }
  kernel.stores =
      Rewriter(schedule, {{axis.id, halves[0].variable() * inner + halves[1].variable()}})
          .stores(kernel.stores);
  return true;
}

void drop_unread_kernels(Schedule& schedule) {
  std::set<BufferId> read;
  std::vector<Kernel> kept;
  for (Kernel& kernel : std::views::reverse(schedule.kernels)) {
    const BufferId result = kernel.stores[0].buffer;
    if (schedule.argument(result) == nullptr && !read.contains(result)) continue;
    for (const ValueId id : schedule.values_of(kernel, Value::Kind::Load))
      read.insert(schedule.values[id].buffer);
    kept.push_back(std::move(kernel));
  }
  schedule.kernels.assign(kept.rbegin(), kept.rend());
}

void expand_kernels(Schedule& schedule,
                    const std::function<std::vector<Kernel>(const Kernel&)>& parts_of) {
  for (const Kernel& kernel : std::exchange(schedule.kernels, {}))
    std::ranges::move(parts_of(kernel), std::back_inserter(schedule.kernels));
}

void insert_kernel(Schedule& schedule, size_t k, Kernel kernel) {
  schedule.kernels.insert(schedule.kernels.begin() + static_cast<std::ptrdiff_t>(k),
                          std::move(kernel));
}

}  // namespace redtune
