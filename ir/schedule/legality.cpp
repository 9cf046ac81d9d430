#include "ir/schedule/legality.h"

#include <algorithm>

#include "ir/schedule/runs.h"

namespace redtune {
namespace {

bool has_one_run_a_thread(const Schedule& schedule, const Kernel& kernel) {
  const Loop& kept = kernel.kept;
  if (kept.unroll > 1) return false;
  return kept.vector == 1 || std::ranges::none_of(runs_of(schedule, kernel), [&](const Run& run) {
           return differs_along(schedule, run, kept.axes.back());
         });
}

bool stores_a_buffer_in_parts(const Kernel& kernel) {
  return std::ranges::any_of(kernel.stores, [&](const Store& store) {
    return std::ranges::count(kernel.stores, store.buffer, &Store::buffer) > 1;
  });
}

size_t scan_count(const Dataflow& flow) {
  size_t count = 0;
  for (const Sweep& sweep : flow.sweeps()) count += sweep.scans.size();
  return count;
}

}  // namespace

std::string illegality(const Schedule& schedule, const Kernel& kernel, const Dataflow& flow) {
  const bool resident = holds<rows::Resident>(kernel.rows);
  const bool flat = kernel.staging == Staging::FlatTile;
  const bool held = holds<registers::Held>(kernel.registers);
  const bool cluster = holds<combine::Cluster>(kernel.combine);
  const bool grid = holds<combine::Grid>(kernel.combine);
  const bool tiered = holds<registers::Tiered>(kernel.registers);
  const bool crossed = kernel.staging == Staging::CrossTile;
  const bool direct = kernel.staging == Staging::Direct;
  const bool split = !holds<combine::InBlock>(kernel.combine);
  const bool own_layout = kernel.kept_fastest() || resident || kernel.kept.vector > 1 ||
                          kernel.is_peeled() || kernel.group > 0;
  const bool selects = kernel.ranking.has_value();
  const bool second_kernel = holds<combine::SecondKernel>(kernel.combine);
  const bool looks_back = holds<scans::LookBack>(kernel.scans);
  const bool scans_cluster = holds<scans::AcrossCluster>(kernel.scans);
  const bool runs = kernel.longest_run.has_value();

  const std::pair<bool, const char*> conflicts[] = {
      {flat && own_layout, "the rows already have a layout of their own"},
      {(flat || crossed) && stores_a_buffer_in_parts(kernel),
       "a buffer has one tile in shared memory"},
      {kernel.is_peeled() && kernel.needs_whole_vectors(), "the rows cannot be peeled"},
      {split && (flat || resident), "a block must own its rows"},
      {cluster && schedule.target->max_cluster < 2, "the target has no clusters"},
      {split && !cluster && !grid && flow.sweeps().size() > 1,
       "the result is broadcast back, which takes a cluster or a grid barrier"},
      {grid && flow.sweeps().size() < 2, "no later sweep needs the result"},
      {grid && (schedule.domain.general || schedule.signature->is_invariant()),
       "a part of the GPU must be able to give the same result"},
      {resident && !held, "column results need the row in registers"},
      {held && kernel.swept.serial, "the row is too long for its threads' registers"},
      {held && kernel.staging == Staging::Stash, "the row is in shared memory already"},
      {tiered && !direct, "the row is in shared memory already"},
      {tiered && !kernel.swept.serial, "one tile covers the row"},
      {crossed && kernel.swept.serial, "a block takes several steps along its rows"},
      {crossed && (resident || kernel.is_peeled() || kernel.group > 0),
       "the rows already have a layout of their own"},
      {kernel.masked_loads == MaskedLoads::Skipped && (!direct || tiered || resident),
       "the loads begin before their mask is known"},
      {kernel.sweeps_in_step() && tiered, "a row's threads must take its tiles together"},
      {kernel.has_scans() && kernel.is_peeled(), "a scan takes its elements in order"},
      {holds<scans::InBlock>(kernel.scans) && split, "the scan stays within a block"},
      {scans_cluster && (scan_count(flow) > 1 || kernel.kept.unroll > 1),
       "a cluster's blocks hand on their totals only once"},
      {looks_back && (flow.sweeps().size() > 1 || selects || flat), "a block must own its rows"},
      {looks_back && kernel.kept.unroll > 1, "a thread takes several tiles of rows"},
      {selects && kernel.ranking->by_rounds &&
           (split || kernel.swept.serial || kernel.is_peeled() || kernel.swept.threads > kWarpSize),
       "the rounds need the whole row in one tile of a warp"},
      {selects && split && !second_kernel, "only a second kernel can merge lists"},
      {selects && split && flow.reductions(Level::Row).size() > 1,
       "a kernel that merges lists reduces nothing else"},
      {selects && (kernel.kept_fastest() || kernel.kept.unroll * kernel.kept.vector > 1),
       "a list needs neighbouring threads of its own"},
      {selects && kernel.swept.threads > kWarpSize && kernel.kept.threads > 1,
       "a list that spans warps needs its block's barrier for itself"},
      {kernel.follows() && (!direct || tiered || split || looks_back || kernel.kept.vector > 1),
       "the kernel before it has shaped its blocks"},
      {kernel.order && kernel.swept.threads * kernel.swept.vector > kernel.order->run,
       "the order gives a row fewer lanes"},
      {runs && mixes_runs(schedule, flow), "a sweep takes one run"},
      {runs && (split || kernel.swept.vector > 1), "a run may begin and end anywhere"},
      {runs && !holds<registers::Streamed>(kernel.registers), "a run may be of any length"},
      {runs && !has_one_run_a_thread(schedule, kernel), "a thread's runs differ in length"},
  };
  const auto* found = std::ranges::find(conflicts, true, &std::pair<bool, const char*>::first);
  return found == std::end(conflicts) ? "" : found->second;
}

}  // namespace redtune
