#include <algorithm>

#include "ir/schedule/legality.h"
#include "ir/schedule/resources.h"
#include "rules/kernel/tiling_limits.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// Unrolls the sweep until one tile covers the row, if that is within the limits.
Kernel held_in_registers(const Domain& domain, Kernel kernel, bool widened) {
  kernel.registers = registers::Held{widened};
  Loop& swept = kernel.swept;
  const i64 to_cover = std::max<i64>(
      1, ceil_div(domain.highest(swept.vectors()), swept.threads * domain.lowest(swept.grid)));
  swept.serial = to_cover > max_swept_unroll(kernel);
  swept.unroll = swept.vectors().is_constant() ? to_cover : std::max(swept.unroll, to_cover);
  return kernel;
}

Kernel stashed(Kernel kernel) {
  kernel.staging = Staging::Stash;
  return kernel;
}

Kernel tiered(Kernel kernel, registers::Tiered tiles = {}) {
  kernel.registers = tiles;
  return kernel;
}

/// Fills the registers and the shared memory that the kernel's blocks leave free on an SM.
void size_tiers(const Schedule& schedule, Kernel& kernel, const Dataflow& flow, Chooser& choose) {
  constexpr i64 kMostHeldElements = 256;  // The code of each sweep is unrolled over them.
  constexpr i64 kUsualThreads = 1024;
  const Target& target = *schedule.target;
  if (!kernel.blocks_per_sm) {
    kernel.blocks_per_sm = choose.one_of("resident_blocks", residency_choices(target, kernel),
                                         kUsualThreads / kernel.threads());
  }
  const auto registers = [&](i64 tiles) {
    return estimate_registers(lower_kernel(schedule, tiered(kernel, {tiles, 0}), flow));
  };
  const auto bytes = [&](i64 tiles) {
    return schedule.domain.highest(
        shared_layout(lower_kernel(schedule, tiered(kernel, {0, tiles}), flow)).bytes);
  };
  const Loop& swept = kernel.swept;
  const i64 full_tiles = (schedule.domain.lowest(swept.vectors()) - (kernel.is_peeled() ? 1 : 0)) /
                         (schedule.domain.highest(swept.grid) * swept.tile());
  const i64 fit = (register_limit(target, kernel) - registers(0)) / (registers(1) - registers(0));
  const i64 most = std::min({full_tiles, fit, kMostHeldElements / kernel.elements_per_thread()});
  const i64 in_registers =
      most < 1 ? 0
               : choose.one_of("register_tiles",
                               {ceil_div(most, 4), ceil_div(most, 2), most - most / 4, most}, most);
  const i64 rest = schedule.domain.highest(ceil_div(swept.tiles(), swept.grid)) - in_registers;
  const i64 room = (shared_limit(target, kernel) - bytes(0)) / (bytes(1) - bytes(0));
  const i64 in_flight = choose.one_of("tiles_in_flight", {1, 2, 3, 5, 9}, 3);
  kernel.registers = registers::Tiered{in_registers, std::clamp<i64>(room, 0, rest), in_flight - 1};
}

std::string objection_to_home(const Schedule& schedule, const Kernel& kernel,
                              const Dataflow& flow) {
  if (std::string fault = illegality(schedule, kernel, flow); !fault.empty()) return fault;
  const LoweredKernel lowered = lower_kernel(schedule, kernel, flow);
  const auto is_empty = [](const auto* step) { return step->loads.empty(); };
  if ((kernel.staging == Staging::Stash && is_empty(lowered.all<StageStep>().front())) ||
      std::ranges::any_of(lowered.all<TierStep>(), is_empty))
    return "no aligned load is used twice";
  return shortage(lowered);
}

bool has_late_loads(const LoweredKernel& lowered) {
  return std::ranges::any_of(lowered.all<SweepStep>(), [](const SweepStep* sweep) {
    return sweep->loads(SweepStep::From::Held).size() < sweep->reads.size();
  });
}

}  // namespace

void cache_row(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  const Dataflow flow(schedule, kernel);
  const bool resident = holds<rows::Resident>(kernel.rows);
  if (flow.sweeps().size() < 2 && !resident) return;

  std::vector<Option> options;
  std::map<std::string, Kernel> homes;
  const auto offer = [&](const std::string& name, Kernel home) {
    options.push_back({name, objection_to_home(schedule, home, flow)});
    homes[name] = std::move(home);
  };
  offer("reloaded", kernel);
  offer("registers", held_in_registers(schedule.domain, kernel, false));
  offer("widened", held_in_registers(schedule.domain, kernel, true));
  if (kernel.staging == Staging::Direct)
    offer("shared", stashed(kernel));
  else
    options.push_back({"shared", "the flat tile is in shared memory already"});
  offer("tiered", tiered(kernel));
  const bool spreads = holds<combine::Grid>(kernel.combine) && options.back().objection.empty();
  kernel = homes.at(choose.option("row_cache", options, spreads ? "tiered" : "registers"));
  if (holds<registers::Tiered>(kernel.registers)) size_tiers(schedule, kernel, flow, choose);
  choose.revise("reduce_inner_num", kernel.swept.unroll);

  auto* held = std::get_if<registers::Held>(&kernel.registers);
  const bool can_move = held != nullptr && has_late_loads(lower_kernel(schedule, kernel, flow));
  if (choose.flag("load_early", resident, can_move ? "" : "no load can move to the start"))
    held->load_early = true;
}

}  // namespace redtune
