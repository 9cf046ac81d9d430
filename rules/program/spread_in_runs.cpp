// Pointwise work on results that are spread back goes run by run, and not place by place. It then
// needs no search for each place's run, and can join the kernel that reduces the run.
#include <algorithm>

#include "ir/schedule/runs.h"
#include "rules/program/run_arithmetic.h"
#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// How a kernel reads the result of each place's run.
struct Spreading {
  Axis places;
  ValueId number;  ///< Of the place's run, as the load of the result has it.
  Expr runs;
  Value result;
  Kernel reducer;
};

/// The kept axis of whose places `id` gives the runs, if it does.
const Axis* places_numbered_by(const Schedule& schedule, const Kernel& kernel, ValueId id) {
  const Value& value = schedule.values[id];
  if (value.computes(Op::Cast)) return places_numbered_by(schedule, kernel, value.operands[0]);
  if (value.kind != Value::Kind::Load || !schedule.buffers[value.buffer].numbers_runs)
    return nullptr;
  const auto axis = std::ranges::find(kernel.kept.axes, value.index[0], &Axis::variable);
  const bool is_whole =
      axis != kernel.kept.axes.end() && axis->extent == schedule.buffers[value.buffer].elements;
  return is_whole ? &*axis : nullptr;
}

std::optional<Spreading> spreading_in(const Schedule& schedule, const Kernel& kernel) {
  if (!kernel.swept.axes.empty() || !schedule.values_of(kernel, Value::Kind::Reduce).empty())
    return std::nullopt;
  for (const ValueId id : schedule.values_of(kernel, Value::Kind::Load)) {
    const Value& load = schedule.values[id];
    const auto reducer = std::ranges::find_if(schedule.kernels, [&](const Kernel& other) {
      return other.stores[0].buffer == load.buffer && only_reduces_runs(other);
    });
    for (const Expr& index : reducer != schedule.kernels.end() ? load.index : Shape()) {
      const Atom* number = index.as_atom();
      if (number == nullptr || number->kind != Atom::Kind::Data) continue;
      if (const Axis* places = places_numbered_by(schedule, kernel, number->id))
        return Spreading{*places, number->id, number->a, load, *reducer};
    }
  }
  return std::nullopt;
}

Shape with_number(Shape index, ValueId number, const Expr& known) {
  for (Expr& e : index) {
    e = substitute(e, [&](const Atom& atom) {
      return atom.kind == Atom::Kind::Data && atom.id == number ? std::optional(known)
                                                                : std::nullopt;
    });
  }
  return index;
}

/// The first and the last run are empty for the reducer. Here they reach to the axis's ends.
Run sweep_places(Schedule& schedule, Kernel& kernel, const Spreading& how, const Axis& runs) {
  const Shape own_result = with_number(how.result.index, how.number, runs.variable());
  Rewriter here(schedule, axes_at(how.reducer.stores[0], own_result));
  const Run reduced = runs_of(schedule, how.reducer).front();
  const DType type = schedule.values[reduced.begin].type;
  RunArithmetic math(schedule, type);
  const auto unless_run = [&](const Expr& number, const Expr& edge, ValueId usual) {
    const ValueId is_it = math.test(Op::Equal, math.index(runs.variable()), math.index(number));
    return schedule.compute(Op::Where, type, {is_it, math.index(edge), here.value(usual)});
  };
  const ValueId begin = unless_run(0, 0, reduced.begin);
  const ValueId end = unless_run(runs.extent - 1, how.places.extent,
                                 math.apply(Op::Add, reduced.begin, reduced.length));
  return sweep_run(schedule, kernel, begin, math.distance(begin, end), how.reducer.swept.extent(),
                   how.places.extent);
}

void go_run_by_run(Schedule& schedule, Kernel& kernel, const Spreading& how) {
  const Axis runs = schedule.new_axis(how.runs);
  *std::ranges::find(kernel.kept.axes, how.places.id, &Axis::id) = runs;
  const Run run = sweep_places(schedule, kernel, how, runs);
  const ValueId number = schedule.index(schedule.values[how.number].type, runs.variable());
  const auto with_plain_index = [&](const Value& value) -> std::optional<ValueId> {
    const Shape index = with_number(value.index, number, runs.variable());
    if (index == value.index) return std::nullopt;
    return value.kind == Value::Kind::Load ? schedule.load(value.buffer, index)
                                           : schedule.index(value.type, index[0]);
  };
  Rewriter in_runs(schedule, {{how.places.id, Expr::data(run.position, how.places.extent)}},
                   with_plain_index);
  in_runs.replace(how.number, number);
  kernel.stores = in_runs.stores(kernel.stores);
  for (Store& store : kernel.stores)
    store = {store.buffer, store.index, in_run(schedule, store.value, run), Level::Element};
}

}  // namespace

void spread_in_runs(Schedule& schedule, Chooser& choose) {
  // Such runs cannot be cut, so only their number can keep the GPU busy.
  constexpr i64 kRowsToFillAnSm = 1024;
  std::vector<std::optional<Spreading>> found;
  for (const Kernel& kernel : schedule.kernels) found.push_back(spreading_in(schedule, kernel));
  const auto first = std::ranges::find_if(found, &std::optional<Spreading>::has_value);
  const i64 rows =
      first == found.end() ? 0 : schedule.domain.usually((*first)->reducer.kept.extent());
  if (!choose.new_flag(
          "spread_runs", first == found.end() ? "no result is spread over its run" : "",
          !schedule.domain.general && rows >= kRowsToFillAnSm * schedule.target->sm_count))
    return;
  for (size_t k = 0; k < found.size(); ++k) {
    if (const std::optional<Spreading>& how = found[k])
      go_run_by_run(schedule, schedule.kernels[k], *how);
  }
  drop_unread_kernels(schedule);
}

}  // namespace redtune
