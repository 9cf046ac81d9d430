#include <algorithm>

#include "ir/schedule/legality.h"
#include "ir/schedule/steps.h"
#include "rules/rewrite.h"
#include "rules/rules.h"
#include "rules/second_kernel.h"

namespace redtune {
namespace {

std::string objection_to_looking_back(const Schedule& schedule, Kernel kernel) {
  if (!kernel.has_scans()) return "it has no scan";
  if (holds<scans::AcrossCluster>(kernel.scans)) return "a cluster has the row";
  if (schedule.domain.highest(kernel.swept.tiles()) < 2) return "one tile covers the row";
  kernel.scans = scans::LookBack{};
  return illegality(schedule, kernel, Dataflow(schedule, kernel));
}

Kernel clearing_kernel(Schedule& schedule, std::string name, BufferId slots) {
  constexpr i64 kThreads = 256;
  const Axis axis = schedule.new_axis(schedule.buffers[slots].elements);
  Kernel kernel{std::move(name),
                {.axes = {axis}, .serial = false, .threads = kThreads, .vector = 2},
                {.serial = false},
                {{slots, {axis.variable()}, schedule.constant(DType::I64, 0), Level::Element}}};
  kernel.kept.grid = kernel.kept.tiles();
  kernel.lanes = Lanes::AcrossRows;
  return kernel;
}

}  // namespace

void look_back(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  const Domain& domain = schedule.domain;
  constexpr i64 kTilesWorthAClearing = 8;
  const bool starves = domain.usually(kernel.kept.grid) < schedule.target->sm_count &&
                       domain.usually(kernel.swept.tiles()) >= kTilesWorthAClearing;
  if (!choose.new_flag("look_back", objection_to_looking_back(schedule, kernel),
                       starves || domain.general))
    return;
  const i64 radix = choose.one_of("look_back_num", {4, 8, 16, 32}, kernel.swept.threads);
  kernel.swept.grid = max(1, kernel.swept.tiles());
  kernel.swept.serial = false;

  // A slot carries one word, and blocks that share a sector would keep taking it from each other.
  const std::vector<ValueId> all = scans_of(schedule, kernel);
  i64 per_block = 0;
  for (const ValueId id : all) {
    const i64 words = kernel.kept.span() * size_of(schedule.values[id].type) / 4;
    per_block = std::max(per_block, round_up(words, kSlotsInSector));
  }
  const Expr blocks = kernel.blocks();
  const BufferId slots =
      schedule.new_buffer(DType::I64, {blocks * (per_block * std::ssize(all)) + kSlotsInSector});
  kernel.scans = scans::LookBack{slots, per_block, radix};

  Kernel clearing = clearing_kernel(schedule, kernel.name + "z", slots);
  clearing.role = Role::ClearSlots;
  if (!Dataflow(schedule, kernel).reductions(Level::Row).empty()) {
    const Axis part = schedule.new_axis(kernel.swept.grid);
    kernel.combine = combine::SecondKernel{part};
    merge_in_second_kernel(schedule, k, Level::Row, Loop(kernel.kept), part,
                           kernel.kept.extent() * part.extent);
  }
  insert_kernel(schedule, k, std::move(clearing));
}

}  // namespace redtune
