// Builds the kernels of a sum in PyTorch's order, and leaves their tiling open.
#include "ir/order/pytorch.h"

#include <algorithm>
#include <ranges>

#include "ir/order/cases.h"
#include "rules/rewrite.h"
#include "rules/rules.h"
#include "rules/second_kernel.h"

namespace redtune {
namespace {

constexpr BufferId kInput = 0;
constexpr BufferId kOutput = 1;

/// PyTorch rounds both counts and then their quotient, and multiplies by that.
ValueId as_mean(Schedule& schedule, ValueId sum) {
  const DType type = schedule.values[sum].type;
  const auto count = [&](BufferId buffer) {
    return schedule.cast(type, schedule.index(DType::I64, schedule.buffers[buffer].elements));
  };
  const ValueId factor = schedule.compute(Op::Div, type, {count(kOutput), count(kInput)});
  return schedule.compute(Op::Mul, type, {sum, factor});
}

/// A row's terms are loaded in the order's own vectors, which begin at multiples of their size.
void take_vectors(const Schedule& schedule, Kernel& kernel, i64 width, const Expr& row_start) {
  kernel.lanes = Lanes::AlongRows;
  kernel.swept.vector = width;
  const Expr start = row_start + schedule.argument(kInput)->offset % width;
  if (!schedule.domain.divides(width, start))
    kernel.tail = tail::Peeled{start};
  else if (!schedule.domain.divides(width, kernel.swept.extent()))
    kernel.tail = tail::Peeled{};
}

RowOrder order_for(const Workload& workload, const Schedule& schedule) {
  if (schedule.domain.takes_any_pointers())
    throw Refusal("PyTorch's order depends on where the input lies");
  try {
    return pytorch_order(workload, *schedule.target, schedule.domain);
  } catch (const Undecided& undecided) {
    throw Refusal("{}", undecided.what());
  }
}

}  // namespace

void lower_in_order(const Workload& workload, Schedule& schedule) {
  const auto& [axes, is_mean] = workload.ordered_sum.value_or(OrderedSum{});
  const auto& [terms, order] = order_for(workload, schedule);
  const Argument& input = *schedule.argument(kInput);
  const Argument& output = *schedule.argument(kOutput);
  const bool keeps_dims = output.shape.size() == input.shape.size();

  Kernel kernel{.name = "k0", .order = order};
  Expr from = 0;
  Shape to;
  for (int axis = 0; axis < std::ssize(input.shape); ++axis) {
    const bool kept = std::ranges::count(axes, axis) == 0;
    const Expr at = kept ? extend_loop(schedule, kernel.kept, input.shape[axis]) : 0;
    from = from + at * input.strides[axis];
    if (kept || keeps_dims) to.push_back(at);
  }
  for (const auto& [extent, stride] : std::views::reverse(terms))
    from = from + kernel.swept.axes.emplace_back(schedule.new_axis(extent)).variable() * stride;
  const ValueId sum =
      schedule.field(schedule.reduce(Reducer::Sum, {schedule.load(kInput, {from})}), 0);
  kernel.stores = {{kOutput,
                    {schedule.offset(kOutput, to)},
                    schedule.cast(output.type, is_mean ? as_mean(schedule, sum) : sum)}};
  for (Buffer& buffer : schedule.buffers) buffer.strides = {1};
  align_kernel(schedule, kernel);
  if (order.vector > 1) {
    const Value& load = schedule.values[schedule.values_of(kernel, Value::Kind::Load)[0]];
    take_vectors(schedule, kernel, order.vector, load.index[0] - kernel.swept.axes[0].variable());
  }
  schedule.kernels = {kernel};
  if (order.parts == 1) return;

  const Axis part = schedule.new_axis(order.parts);
  schedule.kernels[0].swept.grid = order.parts;
  schedule.kernels[0].combine = combine::SecondKernel{part};
  merge_in_second_kernel(schedule, 0, Level::Row, kernel.kept, part,
                         kernel.kept.extent() * order.parts);
  schedule.kernels[1].order = order.of_parts();
}

}  // namespace redtune
