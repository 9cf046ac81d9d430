#include <fmt/ranges.h>

#include <algorithm>

#include "ir/schedule/legality.h"
#include "rules/kernel/tiling_limits.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// Each round looks at all of a thread's elements.
constexpr i64 kMostLooks = 128;
constexpr i64 kUsualLooks = 32;

std::string objection_to_rounds(const Schedule& schedule, Kernel kernel, Ranking ranking) {
  if (ranking.count * kernel.elements_per_thread() > kMostLooks) return "they would take too long";
  ranking.by_rounds = true;
  kernel.ranking = ranking;
  return illegality(schedule, kernel, Dataflow(schedule, kernel));
}

/// More room makes it rarer that the worst must be dropped, and dearer.
i64 room_for(const Ranking& ranking, const Loop& swept, Chooser& choose) {
  constexpr i64 kShortList = 64;  // A guessed bound misses by a larger factor for such a one.
  const i64 limit = swept.threads * kMostListEntriesPerThread;
  const i64 needed = ranking.least_room();
  const i64 least = std::max(needed, std::min({4 * needed, kShortList, limit}));
  const std::vector<i64> rooms =
      powers_of_two(least, std::min({limit, 4 * least, std::max(2 * swept.threads, 2 * least)}));
  // One tile gains nothing from more room. But a config may ask for it, since CacheRow can unroll
  // the sweep into one tile after this decision.
  const i64 room = choose.number("list_num", swept.serial ? rooms : std::vector{least}, 2 * least);
  if (std::ranges::count(rooms, room) == 0)
    throw Refusal("list_num={}: it must be one of {}", room, fmt::join(rooms, ", "));
  return room;
}

}  // namespace

void size_list(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  if (!kernel.ranking) return;
  Ranking& ranking = *kernel.ranking;
  ranking.by_rounds = choose.new_flag("top_rounds", objection_to_rounds(schedule, kernel, ranking),
                                      ranking.count * kernel.elements_per_thread() <= kUsualLooks);
  ranking.room = ranking.by_rounds ? ranking.count : room_for(ranking, kernel.swept, choose);
}

}  // namespace redtune
