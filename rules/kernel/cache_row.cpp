#include <algorithm>

#include "ir/schedule/resources.h"
#include "rules/kernel/tiling_limits.h"
#include "rules/rules.h"

namespace redtune {
namespace {

i64 register_limit(const Schedule& schedule, const Kernel& kernel) {
  constexpr i64 kPerThread = 255;
  return std::min(kPerThread, schedule.target->registers_per_sm / kernel.threads());
}

std::string shortage(const Schedule& schedule, const Kernel& kernel, const Dataflow& flow) {
  const i64 bytes = schedule.domain.highest(shared_layout(schedule, kernel, flow).bytes);
  if (bytes > schedule.target->shared_per_block) {
    return fmt::format("a block needs {} bytes of shared memory, and the target has {}", bytes,
                       schedule.target->shared_per_block);
  }
  // With one element a thread there is nothing left to shrink, and the compiler may spill.
  const i64 registers = estimate_registers(schedule, kernel, flow);
  if (registers <= register_limit(schedule, kernel) || elements_per_thread(kernel) == 1) return "";
  return fmt::format("a thread needs about {} registers, and may have {}", registers,
                     register_limit(schedule, kernel));
}

/// Moves the row to `residence`, or says why it cannot go there.
std::string settle(const Schedule& schedule, Kernel& kernel, const Dataflow& flow,
                   Residence residence) {
  kernel.residence = residence;
  if (residence == Residence::Packed || residence == Residence::Widened) {
    Loop& swept = kernel.swept;
    const i64 most = schedule.domain.highest(swept.vectors());
    const i64 to_cover =
        std::max<i64>(1, ceil_div(most, swept.threads * schedule.domain.lowest(swept.grid)));
    if (to_cover > max_swept_unroll(kernel))
      return "the row is too long for its threads' registers";
    swept.unroll = swept.vectors().is_constant() ? to_cover : std::max(swept.unroll, to_cover);
    swept.serial = false;
  } else if (kernel.kept.serial) {
    return "column results need the row in registers";
  } else if (residence == Residence::Shared) {
    if (kernel.flat_tile) return "the flat tile is in shared memory already";
    if (shared_layout(schedule, kernel, flow).loads.empty()) return "no aligned load is used twice";
  }
  return shortage(schedule, kernel, flow);
}

}  // namespace

void cache_row(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  const Dataflow flow(schedule, kernel);
  if (flow.sweeps().size() < 2 && !kernel.kept.serial) return;

  std::vector<Option> options = {{"reloaded"}, {"registers"}, {"widened"}, {"shared"}};
  std::vector<Kernel> outcomes(options.size(), kernel);
  for (size_t i = 0; i < options.size(); ++i)
    options[i].objection = settle(schedule, outcomes[i], flow, static_cast<Residence>(i));
  kernel = outcomes[std::ranges::find(options, choose.option("row_cache", options, "registers"),
                                      &Option::name) -
                    options.begin()];
  choose.revise("reduce_inner_num", kernel.swept.unroll);

  const bool in_registers =
      kernel.residence == Residence::Packed || kernel.residence == Residence::Widened;
  const bool late_loads =
      std::ranges::any_of(flow.loads(), [&](ValueId id) { return !is_held(kernel, flow, id); });
  kernel.load_early =
      choose.flag("load_early", kernel.kept.serial,
                  in_registers && late_loads ? "" : "no load can move to the start");
}

void check_resources(Schedule& schedule, size_t k, Chooser& /*choose*/) {
  const Kernel& kernel = schedule.kernels[k];
  if (const std::string missing = shortage(schedule, kernel, Dataflow(schedule, kernel));
      !missing.empty())
    throw Refusal("{}", missing);
}

}  // namespace redtune
