#include "tools/traffic.h"

#include <fmt/core.h>

#include <algorithm>

#include "cost_model/analysis.h"

namespace redtune {
namespace {

/// The latest kernel before number `k` whose results that one reads.
const Kernel* producer_of(const Schedule& schedule, size_t k) {
  const std::vector<ValueId> loads = schedule.values_of(schedule.kernels[k], Value::Kind::Load);
  const auto is_read = [&](const Store& store) {
    return std::ranges::any_of(
        loads, [&](ValueId id) { return schedule.values[id].buffer == store.buffer; });
  };
  while (k-- > 0) {
    if (std::ranges::any_of(schedule.kernels[k].stores, is_read)) return &schedule.kernels[k];
  }
  return nullptr;
}

std::string reason_for(const Schedule& schedule, size_t k) {
  const Kernel& kernel = schedule.kernels[k];
  const Kernel* producer = producer_of(schedule, k);
  if (kernel.follows()) return "the blocks of the kernel before it go on with it";
  if (holds<sharing::Dealt>(kernel.sharing)) return "it shares the launch of the kernel before it";
  if (holds<scans::LookBack>(kernel.scans))
    return "its blocks look back through slots that the kernel before it clears";
  switch (kernel.role) {
    case Role::ClearSlots: return "it clears the slots of the scan after it";
    case Role::RestOfRuns: return "it takes what lies past each run's first cut";
    case Role::MergePieces: return "it merges the pieces of the runs that were cut";
    case Role::PickChunks: return "it picks the chunks that matter";
    case Role::SweepPicks: return "it reads the picked chunks again";
    case Role::Stage: break;
  }
  if (producer == nullptr) return "it could not share the rows of an earlier kernel";
  if (kernel.name.starts_with(producer->name + "b"))
    return fmt::format("it merges the partial results of {}", producer->name);
  const Argument* output = schedule.argument(kernel.stores[0].buffer);
  if (output != nullptr && output->in_place_of >= 0 && schedule.values_of(kernel).size() == 1)
    return fmt::format("it copies {} into place, once all reads are done", output->name);
  if (schedule.values_of(*producer, Value::Kind::Reduce).empty())
    return fmt::format(
        "it reads what {} stored, since computing that again would take too much code",
        producer->name);
  const bool same_rows = kernel.kept.extent() == producer->kept.extent() &&
                         kernel.swept.extent() == producer->swept.extent();
  return fmt::format(
      same_rows
          ? fmt::runtime("the choice of `fuse` keeps it apart from {}, whose results it needs")
          : fmt::runtime("it needs the results of {}, which runs over other axes"),
      producer->name);
}

std::string_view bottleneck(const Analysis& a) {
  const std::pair<double, std::string_view> limits[] = {
      {a.memory_us, "memory"},
      {a.issue_us, "arithmetic"},
      {a.load_units_us, "narrow or scattered accesses"},
      {a.latency_us + a.tail_us, "latency"}};
  return std::ranges::max(limits).second;
}

}  // namespace

std::string describe_traffic(const Schedule& schedule, const Plan& plan) {
  constexpr double kMegabyte = 1e6;
  std::string kernels;
  double moved = 0;
  for (size_t k = 0; k < schedule.kernels.size(); ++k) {
    const Analysis analysis = analyse(lower_kernel(schedule, schedule.kernels[k]));
    moved += analysis.moved_bytes;
    kernels += fmt::format("  {}: moves {:.3g} MB, bound by {}{}\n", schedule.kernels[k].name,
                           analysis.moved_bytes / kMegabyte, bottleneck(analysis),
                           k == 0 ? "" : "; " + reason_for(schedule, k));
  }
  const auto least = static_cast<double>(schedule.signature->bytes_at(schedule.domain.typical));
  return fmt::format(
      "{} kernel{}, moving about {:.2f}x the {:.3g} MB of the arguments, with {} bytes of "
      "workspace\n{}",
      schedule.kernels.size(), schedule.kernels.size() == 1 ? "" : "s",
      least > 0 ? moved / least : 1, least / kMegabyte,
      schedule.domain.usually(plan.workspace_bytes), kernels);
}

}  // namespace redtune
