#include "measure/reference/tensor_ops.h"

#include <algorithm>
#include <utility>

namespace redtune {
namespace {

using reference::MapTask;
using reference::Number;
using reference::View;
using Extents = TensorOps::Extents;

/// Doing it twice changes nothing.
ReferenceTensor swapped_with_last(ReferenceTensor x, int axis) {
  std::swap(x.shape[axis], x.shape.back());
  std::swap(x.view.strides[axis], x.view.strides[x.shape.size() - 1]);
  return x;
}

/// A vector, laid along one axis of `shape` and repeated along the others.
ReferenceTensor laid_along(ReferenceTensor vector, const Extents& shape, int axis) {
  const i64 stride = vector.view.strides[0];
  std::ranges::fill(vector.view.strides, 0);
  vector.view.strides[axis] = stride;
  vector.shape = shape;
  return vector;
}

/// The beginnings of the runs, and their ends.
std::pair<ReferenceTensor, ReferenceTensor> edges_of(ReferenceTensor offsets) {
  --offsets.shape[0];
  ReferenceTensor ends = offsets;
  ends.view.start += ends.view.strides[0];
  return {offsets, ends};
}

/// The partial results that one level of a reduction leaves for each output.
i64 chunks_for(i64 outputs, i64 length) {
  constexpr i64 kEnoughThreads = 1 << 18;
  constexpr i64 kShortestChunk = 16;
  const i64 wanted = std::max<i64>(kEnoughThreads / std::max<i64>(outputs, 1), 4);
  return std::clamp<i64>(length / kShortestChunk, 1, wanted);
}

}  // namespace

void make_dense(View& view, const Extents& shape) {
  std::ranges::copy(evaluate(dense_strides(Shape(shape.begin(), shape.end())), {}), view.strides);
}

reference::Axes coalesced(const Extents& shape, std::span<View* const> views) {
  reference::Axes axes;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] == 1) continue;
    const bool continues = axes.end > 0 && std::ranges::all_of(views, [&](const View* v) {
                             return v->strides[axes.end - 1] == v->strides[d] * shape[d];
                           });
    if (!continues) axes.extents[axes.end++] = 1;
    axes.extents[axes.end - 1] *= shape[d];
    for (View* view : views) view->strides[axes.end - 1] = view->strides[d];
  }
  return axes;
}

ReferenceTensor TensorOps::fresh(DType type, const Extents& shape) {
  ReferenceTensor tensor{nullptr, {.type = type, .evaluated = true}, shape};
  tensor.memory = tasks_.device().allocate(
      (Expr(element_count(shape)) * 8 * tensor.view.doubles_per_number()).constant_term(), 0);
  tensor.view.data = tensor.memory.get();
  make_dense(tensor.view, shape);
  return tensor;
}

ReferenceTensor TensorOps::map(MapTask task, DType type, const Extents& shape,
                               const std::vector<ReferenceTensor>& operands) {
  ReferenceTensor result = fresh(type, shape);
  std::vector<View*> views;
  for (const ReferenceTensor& operand : operands)
    views.push_back(&(task.operands[task.operand_count++] = operand.view));
  task.axes = coalesced(shape, views);
  task.result = result.view;
  tasks_.run(task, element_count(shape));
  return result;
}

ReferenceTensor TensorOps::copy(const ReferenceTensor& x) {
  return map({}, x.view.type, x.shape, {x});
}

ReferenceTensor TensorOps::apply(Op op, DType type, const std::vector<ReferenceTensor>& operands) {
  MapTask task;
  task.kind = MapTask::Kind::Pointwise;
  task.op = op;
  return map(task, type, operands[0].shape, operands);
}

ReferenceTensor TensorOps::constant(DType type, const Number& element, const Extents& shape) {
  MapTask task;
  task.kind = MapTask::Kind::Constant;
  task.constant = element;
  ReferenceTensor scalar = map(task, type, {}, {});
  scalar.shape = shape;
  return scalar;
}

ReferenceTensor TensorOps::gather(ReferenceTensor x, const ReferenceTensor& index, int axis) {
  MapTask task;
  task.kind = MapTask::Kind::Gather;
  task.gather_extent = x.shape[axis];
  task.gather_stride = std::exchange(x.view.strides[axis], 0);
  return map(task, widened(x.view.type), index.shape, {x, index});
}

ReferenceTensor TensorOps::reduce(Reducer reducer, const ReferenceTensor& x, const Reduced& over) {
  if (!over.offsets) return reduce_axes(reducer, x, over.axes);
  const ReferenceTensor offsets = doubted_if_decreasing(*over.offsets);
  reference::RangeTask task;
  task.reduction = {reducer, widened(x.view.type)};
  task.offsets = offsets.view;
  task.results = offsets.shape[0] - 1;
  return reduce_ranges(task, x, over.axes[0]);
}

ReferenceTensor TensorOps::terms(const Extents& shape, const Reduced& over,
                                 const ReferenceTensor& result) {
  if (over.offsets) {
    const auto [begins, ends] = edges_of(*over.offsets);
    const ReferenceTensor lengths = apply(Op::Sub, DType::I64, {ends, begins});
    return laid_along(apply(Op::Cast, result.view.type, {lengths}), result.shape, over.axes[0]);
  }
  double count = 1;
  for (const int axis : over.axes) count *= static_cast<double>(shape[axis]);
  return constant(result.view.type, {count}, result.shape);
}

ReferenceTensor TensorOps::spread(const ReferenceTensor& result, const Extents& shape,
                                  const Reduced& over) {
  if (over.offsets) {
    const int axis = over.axes[0];
    const ReferenceTensor ends = edges_of(*over.offsets).second;
    return gather(result, laid_along(locate(ends, shape[axis]), shape, axis), axis);
  }
  ReferenceTensor repeated{result.memory, result.view, shape};
  for (int d = 0, kept = 0; d < std::ssize(shape); ++d) {
    repeated.view.strides[d] =
        std::ranges::count(over.axes, d) > 0 ? 0 : result.view.strides[kept++];
  }
  return repeated;
}

ReferenceTensor TensorOps::scan(Reducer reducer, const ReferenceTensor& x, int axis) {
  reference::RangeTask task;
  task.reduction = {reducer, widened(x.view.type)};
  task.results = x.shape[axis];
  return reduce_ranges(task, x, axis);
}

ReferenceTensor TensorOps::top(Reducer reducer, const ReferenceTensor& x, int axis, i64 count) {
  const ReferenceTensor rows = copy(swapped_with_last(x, axis));
  const ReferenceTensor maxima =
      reduce_axes(Reducer::Max, rows, {static_cast<int>(rows.shape.size()) - 1});
  Extents shape = rows.shape;
  shape.back() = count;
  const ReferenceTensor result = fresh(DType::I64, shape);
  const i64 row_count = element_count(maxima.shape);
  const i64 elements = element_count(rows.shape);
  const std::shared_ptr<char> places = tasks_.device().allocate(2 * elements * 8, 0);

  reference::RankTask task{rows.view,         maxima.view, result.view, reducer == Reducer::ArgMax,
                           rows.shape.back(), count};
  task.from = reinterpret_cast<reference::Whole*>(places.get());
  task.to = task.from + elements;
  for (; task.width < task.length; task.width *= 2) {
    tasks_.run(task, row_count * task.lists() * task.listed());
    std::swap(task.from, task.to);
  }
  tasks_.run(task, row_count * count);
  return swapped_with_last(result, axis);
}

ReferenceTensor TensorOps::locate(const ReferenceTensor& offsets, i64 extent) {
  const ReferenceTensor sorted = offsets.shape[0] > 0 ? doubted_if_decreasing(offsets) : offsets;
  MapTask task;
  task.kind = MapTask::Kind::Locate;
  task.operands[0] = sorted.view;
  task.gather_extent = sorted.shape[0];
  return map(task, DType::I64, {extent}, {});
}

/// The language leaves the results of such offsets open.
ReferenceTensor TensorOps::doubted_if_decreasing(const ReferenceTensor& offsets) {
  const auto [begins, ends] = edges_of(offsets);
  ReferenceTensor decreases =
      reduce_axes(Reducer::Max, apply(Op::Less, DType::Bool, {ends, begins}), {0});
  decreases.shape = offsets.shape;
  const Number anything{0, 0, 0, reference::infinite()};
  return apply(Op::Where, DType::I64,
               {decreases, constant(DType::I64, anything, offsets.shape), offsets});
}

ReferenceTensor TensorOps::reduce_ranges(reference::RangeTask task, const ReferenceTensor& x,
                                         int axis) {
  const ReferenceTensor rows = copy(swapped_with_last(x, axis));
  Extents shape = rows.shape;
  task.length = std::exchange(shape.back(), 1);
  const i64 row_count = element_count(shape);
  shape.back() = task.results;
  const ReferenceTensor result =
      fresh(is_arg(task.reduction.reducer) ? DType::I64 : task.reduction.type, shape);
  const std::shared_ptr<char> nodes = tasks_.device().allocate(
      static_cast<i64>(sizeof(reference::Accumulator)) * row_count * task.nodes_in_row(), 0);
  task.source = rows.view;
  task.result = result.view;
  task.nodes = reinterpret_cast<reference::Accumulator*>(nodes.get());
  for (; task.nodes_on(task.levels + 1) > 0; ++task.levels)
    tasks_.run(task, row_count * task.nodes_on(task.levels + 1));
  tasks_.run(task, row_count * task.results);
  return swapped_with_last(result, axis);
}

ReferenceTensor TensorOps::reduce_axes(Reducer reducer, const ReferenceTensor& x,
                                       const std::vector<int>& axes) {
  reference::ReduceTask task;
  task.reduction = {reducer, widened(x.view.type)};
  task.source = x.view;
  Extents kept;
  Extents all;
  for (const bool reduced : {false, true}) {
    for (int d = 0; d < std::ssize(x.shape); ++d) {
      if ((std::ranges::count(axes, d) > 0) != reduced) continue;
      task.source.strides[all.size()] = x.view.strides[d];
      all.push_back(x.shape[d]);
    }
    if (!reduced) kept = all;
  }
  task.kept = axes_of(kept);
  task.reduced = axes_of(all);
  task.reduced.first = task.kept.end;
  task.outputs = element_count(kept);
  task.length = task.elements = element_count(Extents(all.begin() + task.kept.end, all.end()));
  task.outputs_fastest = !kept.empty() && task.source.strides[kept.size() - 1] == 1;
  ReferenceTensor result = fresh(is_arg(reducer) ? DType::I64 : task.reduction.type, kept);
  task.result = result.view;

  std::shared_ptr<char> given;
  do {
    task.chunks = chunks_for(task.outputs, task.length);
    const i64 states = task.chunks > 1 ? task.outputs * task.chunks : 0;
    const std::shared_ptr<char> partials =
        tasks_.device().allocate(static_cast<i64>(sizeof(reference::Accumulator)) * states, 0);
    task.partials = reinterpret_cast<reference::Accumulator*>(partials.get());
    tasks_.run(task, task.outputs * task.chunks);
    given = partials;
    task.given = task.partials;
    task.length = task.chunks;
  } while (task.chunks > 1);
  return result;
}

}  // namespace redtune
