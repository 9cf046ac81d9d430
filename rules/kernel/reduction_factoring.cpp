#include <algorithm>

#include "ir/schedule/access.h"
#include "rules/kernel/tiling_limits.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// Rounding errors grow with the length of a thread's own sum, so long rows get many threads.
constexpr i64 kLongestPrivateSum = 512;
/// Threads beyond those that a run of this many times the usual length can use would only idle.
constexpr i64 kLongOverUsualRun = 8;

std::vector<i64> lane_choices(const Kernel& kernel, i64 usual_vectors, i64 most_vectors) {
  const i64 most =
      std::clamp<i64>(ceil_power_of_two(most_vectors), needed_lanes(kernel), kMaxThreads);
  const i64 fewest = kernel.follows()
                         ? 1
                         : std::min<i64>(floor_power_of_two(usual_vectors / kLongestPrivateSum),
                                         kernel.kept_fastest() ? 8 : 128);
  std::vector<i64> choices = powers_of_two(fewest, most);
  // Whole warps that just cover the row in a few steps.
  for (i64 steps = 1; steps <= 8 && most_vectors <= steps * kMaxThreads; ++steps) {
    const i64 lanes = round_up(ceil_div(most_vectors, steps), kWarpSize);
    if (lanes > kWarpSize && (lanes - kWarpSize / 2) * steps < most_vectors)
      choices.push_back(lanes);
  }
  std::erase_if(choices, [&](i64 lanes) { return !objection_to_lanes(kernel, lanes).empty(); });
  return choices;
}

i64 usual_lanes(const Schedule& schedule, const Kernel& kernel, i64 vectors) {
  if (const auto* following = std::get_if<sharing::Following>(&kernel.sharing))
    return std::min(vectors, following->most_threads / following->rows);
  const i64 rows = std::max<i64>(1, schedule.domain.usually(kernel.kept.vectors()));
  const i64 to_fill_gpu = i64{schedule.target->sm_count} * 512 / rows;
  // A warp that transposes should be as tall as it is wide.
  if (kernel.kept.vector > 1 && kernel.swept.vector > 1 && crossing_stream(schedule, kernel))
    return std::min<i64>(vectors, 8);
  if (kernel.kept_fastest())
    return std::min(
        {std::max(to_fill_gpu, vectors / 256), vectors / 2, 256 / std::min<i64>(rows, 8)});
  return std::min<i64>({std::max(vectors / 4, to_fill_gpu), vectors, 256});
}

}  // namespace

void reduction_factoring(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  Loop& swept = kernel.swept;
  const i64 usual = schedule.domain.usually(swept.vectors());
  i64 most = std::min(schedule.domain.highest(swept.vectors()), kMaxI32);
  if (kernel.longest_run)
    most = std::min(schedule.domain.highest(*kernel.longest_run), kLongOverUsualRun * most);

  swept.threads = choose.number("tree_reduce_num", lane_choices(kernel, usual, most),
                                floor_power_of_two(usual_lanes(schedule, kernel, usual)));
  if (const std::string against = objection_to_lanes(kernel, swept.threads); !against.empty()) {
    throw Refusal("tree_reduce_num={}: {}", swept.threads, against);
  }

  const i64 to_cover = std::max<i64>(1, ceil_div(most, swept.threads));
  const i64 limit = max_swept_unroll(kernel);
  std::vector<i64> unrolls = {1, 2, 3, 4, 6, 8, 16, to_cover};
  if (kernel.has_scans()) unrolls.push_back(kMaxUnroll);  // Each tile then waits for other ones.
  std::erase_if(unrolls, [&](i64 unroll) { return unroll > std::min(to_cover, limit); });
  const i64 streams = std::max<i64>(1, std::ssize(Dataflow(schedule, kernel).loads()));
  const i64 loads_a_vector = kernel.has_scans() && kernel.kept_fastest() ? swept.vector : 1;
  const i64 in_flight = (kernel.kept.vector * swept.vector == 1 ? 8 : 4) /
                        (streams > 2 ? streams / 2 : 1) / loads_a_vector;
  swept.unroll =
      choose.number("reduce_inner_num", unrolls, to_cover <= 2 * in_flight ? to_cover : in_flight);
  if (swept.unroll > limit)
    throw Refusal("reduce_inner_num={}: a thread takes at most {} vectors a step", swept.unroll,
                  limit);
  if (!kernel.longest_run) settle_serial(swept, schedule.domain);
}

}  // namespace redtune
