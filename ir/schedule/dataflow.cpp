#include "ir/schedule/dataflow.h"

#include <algorithm>

namespace redtune {

bool moves_with(const Expr& e, const Loop& loop) {
  return std::ranges::any_of(loop.axes, [&](const Axis& axis) { return uses_axis(e, axis.id); });
}

Dataflow::Dataflow(const Schedule& schedule, const Kernel& kernel)
    : schedule_(schedule), gathers_(kernel.gathers) {
  for (const ValueId id : schedule.values_of(kernel)) {
    const Value& value = schedule.values[id];
    Dependence& own = dependences_[id] = infer(value, kernel);
    if (value.kind != Value::Kind::Reduce) continue;
    if (value.level != Level::Element) sweep(own.ready).reductions.push_back(id);
    own.kept = value.level != Level::Column;
    own.swept = value.level != Level::Row;
    if (value.level == Level::Row) ++own.ready;
  }
  for (const Store& store : kernel.stores) {
    if (is_in_sweep(store.level)) sweep(dependences_[store.value].ready);
  }
  for (const Store& store : kernel.stores) {
    if (!is_in_sweep(store.level)) continue;
    // An in-place store waits for the last sweep, since the others may still read what it replaces.
    // So do all over runs: they also cover the places in no run, which no reduction may sweep.
    const bool waits = schedule.is_in_place(store.buffer) || kernel.longest_run;
    (waits ? sweeps_.back() : sweep(dependences_[store.value].ready)).stores.push_back(store);
  }
  for (Sweep& each : sweeps_) fill(each);
}

Dataflow::Dependence Dataflow::infer(const Value& value, const Kernel& kernel) const {
  Dependence own;
  for (const Expr& e : value.index) {
    own.kept |= moves_with(e, kernel.kept);
    own.swept |= moves_with(e, kernel.swept);
  }
  for (const ValueId operand : value.operands) {
    const Dependence& given = dependences_.at(operand);
    own = {own.kept || given.kept, own.swept || given.swept, std::max(own.ready, given.ready)};
  }
  return own;
}

Sweep& Dataflow::sweep(int number) {
  if (number >= std::ssize(sweeps_)) sweeps_.resize(number + 1);
  return sweeps_[number];
}

void Dataflow::fill(Sweep& sweep) {
  std::vector<ValueId> roots;
  for (const ValueId id : sweep.reductions) {
    const std::vector<ValueId>& operands = schedule_.values[id].operands;
    roots.insert(roots.end(), operands.begin(), operands.end());
  }
  for (const Store& store : sweep.stores)
    std::ranges::copy(needed_by(store), std::back_inserter(roots));
  for (const ValueId id :
       schedule_.values.reachable(roots, [&](ValueId v) { return !varies_in_row(v); })) {
    (varies_in_row(id) ? sweep.values : sweep.row_inputs).push_back(id);
    const Value& value = schedule_.values[id];
    if (value.kind == Value::Kind::Reduce && value.level == Level::Element)
      sweep.scans.push_back(id);
    if (!varies_in_row(id) || value.kind != Value::Kind::Load) continue;
    if (!value.operands.empty()) {
      if (gathers_ == Gathers::ByVector) sweep.gathers.push_back(id);
      continue;
    }
    sweep.loads.push_back(id);
    if (std::ranges::count(loads_, id) == 0) loads_.push_back(id);
  }
}

int Dataflow::uses(ValueId load) const {
  return static_cast<int>(std::ranges::count_if(
      sweeps_, [&](const Sweep& s) { return std::ranges::count(s.loads, load) > 0; }));
}

std::vector<ValueId> Dataflow::reductions(Level level) const {
  std::vector<ValueId> found;
  for (const Sweep& each : sweeps_) {
    for (const ValueId id : each.reductions) {
      if (schedule_.values[id].level == level) found.push_back(id);
    }
  }
  return found;
}

}  // namespace redtune
