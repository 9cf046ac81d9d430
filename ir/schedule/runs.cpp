#include "ir/schedule/runs.h"

#include <algorithm>
#include <set>

#include "ir/schedule/access.h"

namespace redtune {

Run sweep_run(Schedule& schedule, Kernel& kernel, ValueId begin, ValueId length, const Expr& usual,
              const Expr& longest) {
  // An axis of extent 1 would fold to 0, and the position would no longer move.
  const Axis axis = schedule.new_axis(max(usual, 2));
  kernel.swept.axes = {axis};
  kernel.longest_run = longest;
  kernel.gathers = Gathers::ByVector;
  const DType type = schedule.values[begin].type;
  return {begin, schedule.compute(Op::Add, type, {begin, schedule.index(type, axis.variable())}),
          length};
}

ValueId in_run(Schedule& schedule, ValueId element, const Run& run) {
  return schedule.compute(Op::InRun, widened(schedule.values[element].type),
                          {element, run.position, run.length});
}

std::vector<Run> runs_among(const Schedule& schedule, const std::vector<ValueId>& values) {
  std::set<Run> runs;
  for (const ValueId id : values) {
    const Value& value = schedule.values[id];
    if (value.kind != Value::Kind::Compute || value.op != Op::InRun) continue;
    const ValueId position = value.operands[1];
    runs.insert({schedule.values[position].operands[0], position, value.operands[2]});
  }
  return {runs.begin(), runs.end()};
}

std::vector<Run> runs_of(const Schedule& schedule, const Kernel& kernel) {
  return kernel.longest_run ? runs_among(schedule, schedule.values_of(kernel)) : std::vector<Run>();
}

bool mixes_runs(const Schedule& schedule, const Dataflow& flow) {
  return std::ranges::any_of(flow.sweeps(), [&](const Sweep& sweep) {
    return runs_among(schedule, sweep.values).size() != 1;
  });
}

bool differs_along(const Schedule& schedule, const Run& run, const Axis& axis) {
  return moves_along(schedule, Expr::data(run.length, kMaxI32), axis.id);
}

Expr along_run(const Schedule& schedule, const Kernel& kernel, const Expr& offset) {
  if (!kernel.longest_run) return offset;
  const std::vector<Run> runs = runs_of(schedule, kernel);
  return substitute(offset, [&](const Atom& atom) {
    return atom.kind == Atom::Kind::Data && std::ranges::count(runs, atom.id, &Run::position) > 0
               ? std::optional(kernel.swept.axes[0].variable())
               : std::nullopt;
  });
}

}  // namespace redtune
