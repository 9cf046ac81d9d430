#include <algorithm>

#include "ir/schedule/legality.h"
#include "ir/schedule/resources.h"
#include "rules/kernel/tiling_limits.h"
#include "rules/rules.h"

namespace redtune {
namespace {

i64 register_limit(const Schedule& schedule, const Kernel& kernel) {
  constexpr i64 kPerThread = 255;
  return std::min(kPerThread, schedule.target->registers_per_sm / kernel.threads());
}

std::string shortage(const LoweredKernel& lowered) {
  const Schedule& schedule = lowered.schedule;
  const Kernel& kernel = lowered.kernel;
  const i64 bytes = schedule.domain.highest(shared_layout(lowered).bytes);
  if (bytes > schedule.target->shared_per_block) {
    return fmt::format("a block needs {} bytes of shared memory, and the target has {}", bytes,
                       schedule.target->shared_per_block);
  }
  // With one element a thread there is nothing left to shrink, and the compiler may spill.
  const i64 registers = estimate_registers(lowered);
  if (registers <= register_limit(schedule, kernel) || elements_per_thread(kernel) == 1) return "";
  return fmt::format("a thread needs about {} registers, and may have {}", registers,
                     register_limit(schedule, kernel));
}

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

std::string objection_to_home(const Schedule& schedule, const Kernel& kernel,
                              const Dataflow& flow) {
  if (std::string fault = illegality(schedule, kernel, flow); !fault.empty()) return fault;
  const LoweredKernel lowered = lower_kernel(schedule, kernel, flow);
  if (kernel.staging == Staging::Stash && lowered.all<StageStep>().front()->loads.empty())
    return "no aligned load is used twice";
  return shortage(lowered);
}

bool has_late_loads(const LoweredKernel& lowered) {
  return std::ranges::any_of(lowered.all<SweepStep>(), [](const SweepStep* sweep) {
    return !std::ranges::all_of(sweep->reads, &SweepStep::Read::held);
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
  kernel = homes.at(choose.option("row_cache", options, "registers"));
  choose.revise("reduce_inner_num", kernel.swept.unroll);

  auto* held = std::get_if<registers::Held>(&kernel.registers);
  const bool can_move = held != nullptr && has_late_loads(lower_kernel(schedule, kernel, flow));
  if (choose.flag("load_early", resident, can_move ? "" : "no load can move to the start"))
    held->load_early = true;
}

void check_resources(Schedule& schedule, size_t k, Chooser& /*choose*/) {
  const std::string missing = shortage(lower_kernel(schedule, schedule.kernels[k]));
  if (!missing.empty()) throw Refusal("{}", missing);
}

}  // namespace redtune
