#include <algorithm>

#include "ir/schedule/legality.h"
#include "ir/schedule/resources.h"
#include "rules/kernel/tiling_limits.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// Each of so many `blocks` takes one tile, which grows until they cover the row.
Kernel across_cluster(const Domain& domain, Kernel kernel, i64 blocks) {
  Loop& swept = kernel.swept;
  swept.unroll = ceil_div(domain.highest(swept.vectors()), swept.threads * blocks);
  swept.grid = blocks;
  swept.serial = false;
  kernel.combine = combine::Cluster{};
  kernel.scans = scans::AcrossCluster{};
  return kernel;
}

std::vector<i64> cluster_sizes(const Schedule& schedule, const Kernel& kernel) {
  const Loop& swept = kernel.swept;
  const i64 steps =
      ceil_div(std::min(schedule.domain.highest(swept.vectors()), kMaxI32), swept.threads);
  std::vector<i64> sizes = powers_of_two(2, schedule.target->max_cluster);
  std::erase_if(sizes, [&](i64 blocks) {
    return blocks > steps || ceil_div(steps, blocks) > max_swept_unroll(kernel) ||
           !shortage(lower_kernel(schedule, across_cluster(schedule.domain, kernel, blocks)))
                .empty();
  });
  return sizes;
}

std::string objection_to_cluster(const Schedule& schedule, const Kernel& kernel,
                                 const std::vector<i64>& sizes) {
  if (schedule.signature->is_invariant()) return "its tiles would follow the length of a row";
  if (sizes.empty()) return "no cluster covers the row with a tile a block";
  const Kernel spread = across_cluster(schedule.domain, kernel, sizes.front());
  return illegality(schedule, spread, Dataflow(schedule, spread));
}

}  // namespace

void scan_cluster(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  constexpr i64 kTilesWorthACluster = 4;
  if (!kernel.has_scans()) return;
  const std::vector<i64> sizes = cluster_sizes(schedule, kernel);
  const i64 row_blocks = std::max<i64>(1, schedule.domain.usually(kernel.kept.grid));
  const i64 sms = schedule.target->sm_count;
  if (!choose.new_flag(
          "scan_cluster", objection_to_cluster(schedule, kernel, sizes),
          row_blocks < sms && schedule.domain.usually(kernel.swept.tiles()) >= kTilesWorthACluster))
    return;
  const i64 blocks = choose.one_of("grid_reduce_num", sizes, 4 * sms / row_blocks);
  kernel = across_cluster(schedule.domain, kernel, blocks);
  choose.revise("reduce_inner_num", kernel.swept.unroll);
}

}  // namespace redtune
