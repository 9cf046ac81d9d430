#include <algorithm>
#include <numeric>

#include "rules/kernel/tiling_limits.h"
#include "rules/rewrite.h"
#include "rules/rules.h"
#include "rules/second_kernel.h"

namespace redtune {
namespace {

void bind_threads(const Schedule& schedule, Kernel& kernel, Chooser& choose) {
  const i64 lanes = kernel.swept.threads;
  const i64 fewest = ceil_div(kWarpSize, lanes);
  const bool alone = kernel.ranking && lanes > kWarpSize;
  const i64 most = std::min(alone ? 1 : kMaxThreads / lanes,
                            ceil_power_of_two(schedule.domain.highest(kernel.kept.vectors())));
  std::vector<i64> choices;
  for (const i64 rows : powers_of_two(
           fewest, !kernel.kept_fastest() && lanes >= 256 ? std::min<i64>(most, 2) : most)) {
    choices.push_back(rows * lanes / kWarpSize);
  }
  const i64 usual_threads = kernel.kept_fastest() ? std::max<i64>(128, 8 * lanes) : 128;
  const i64 threads = kWarpSize * choose.number("warp_num", choices, usual_threads / kWarpSize);
  if (threads > kMaxThreads || threads % lanes != 0) {
    throw Refusal("a block of {} threads cannot be made of rows of {}", threads, lanes);
  }
  if (alone && threads != lanes) throw Refusal("a list that spans warps needs a block of its own");
  kernel.kept.threads = threads / lanes;
  if (kernel.kept_fastest() && !is_power_of_two(kernel.kept.threads) &&
      kernel.kept.threads % kWarpSize != 0) {
    throw Refusal("a column tile must be a power of two, or whole warps, wide");
  }
}

/// A warp's side-by-side rows should still fill a sector of memory.
void give_warps_own_runs(Kernel& kernel, Chooser& choose) {
  constexpr i64 kNarrowest = 8;
  const i64 lanes = kernel.swept.threads;
  const bool fits = kernel.longest_run && kernel.kept_fastest() &&
                    Range{2, kWarpSize}.contains(lanes) && kernel.threads() > kWarpSize;
  if (choose.new_flag("own_warps", fits ? "" : "no run spans warps that one could take alone",
                      kWarpSize * kernel.kept.vector >= kNarrowest * lanes))
    kernel.lanes = Lanes::AcrossOwnRows;
}

/// The innermost kept axes, where a kernel's columns have a result for each of their positions.
Loop batch_of(const Kernel& kernel) {
  Loop batch{kernel.kept.axes};
  std::erase_if(batch.axes, [&](const Axis& axis) { return !is_batch_axis(kernel, axis); });
  return batch;
}

void unroll_rows(const Schedule& schedule, Kernel& kernel, Chooser& choose) {
  const i64 limit = batch_of(kernel).axes.empty() ? most_rows_a_thread(kernel) : 1;
  const i64 useful = ceil_div(schedule.domain.highest(kernel.kept.vectors()), kernel.kept.threads);
  const bool plenty =
      schedule.domain.usually(kernel.kept.tiles()) >= 32 * i64{schedule.target->sm_count};
  const i64 usual = plenty && !kernel.swept.serial ? 2 / kernel.swept.unroll : 1;
  kernel.kept.unroll =
      choose.number("spatial_inner_num", powers_of_two(1, std::min(limit, useful)), usual);
  if (kernel.kept.unroll > limit)
    throw Refusal("spatial_inner_num={}: a thread can take at most {} rows", kernel.kept.unroll,
                  limit);
}

/// A few resident blocks walk all rows, so that each leaves only one partial result a column.
/// Their stride through the rows is a multiple of the batches, so a thread stays in its batch.
void bind_resident_blocks(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  const i64 per_sm = std::max<i64>(1, schedule.target->threads_per_sm / kernel.threads());
  const i64 blocks = schedule.target->sm_count *
                     choose.number("resident_blocks", residency_choices(*schedule.target, kernel),
                                   std::min<i64>(per_sm / 2, 2));
  Loop results = batch_of(kernel);
  const i64 batches = results.extent().constant_term();
  const i64 period = batches / std::gcd(batches, kernel.kept.threads);
  const Expr periods =
      ceil_div(min(kernel.kept.tiles(), std::max(blocks / period, i64{1}) * period), period);
  kernel.kept.grid = periods * period;
  kernel.kept.serial = true;

  const Axis part = schedule.new_axis(kernel.kept.grid * kernel.kept.threads);
  const Axis part_of_batch =
      batches == 1 ? part : schedule.new_axis(periods * (period * kernel.kept.threads / batches));
  const Expr own_place = part.variable() * kernel.swept.extent() + position_in(kernel.swept);
  kernel.rows = rows::Resident{part, batches};
  results.axes.insert(results.axes.end(), kernel.swept.axes.begin(), kernel.swept.axes.end());
  merge_in_second_kernel(schedule, k, Level::Column, results, part_of_batch,
                         part.extent * kernel.swept.extent());
  // That is the same place, but needs no row of the thread's to name the batch.
  for (Store& store : schedule.kernels[k].stores) {
    if (store.level == Level::Column) store.index = {own_place};
  }
}

}  // namespace

void auto_bind(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  if (const auto* following = std::get_if<sharing::Following>(&kernel.sharing)) {
    kernel.kept.threads = following->rows_at_once(kernel.swept.threads);
    kernel.kept.unroll = following->rows / kernel.kept.threads;
    if (kernel.kept.unroll > most_rows_a_thread(kernel))
      throw Refusal("a thread cannot take {} of the block's rows", kernel.kept.unroll);
  } else {
    bind_threads(schedule, kernel, choose);
    unroll_rows(schedule, kernel, choose);
    give_warps_own_runs(kernel, choose);
  }
  kernel.kept.grid = kernel.kept.tiles();
  kernel.kept.serial = false;
  if (kernel.has_stores(Level::Column)) bind_resident_blocks(schedule, k, choose);
}

}  // namespace redtune
