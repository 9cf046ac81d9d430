#include <algorithm>

#include "rules/kernel/tiling_limits.h"
#include "rules/rules.h"

namespace redtune {

/// More room makes it rarer that the worst must be dropped, and dearer.
void size_list(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  if (!kernel.ranking) return;
  constexpr i64 kShortList = 64;  // A guessed bound misses by a larger factor for such a one.
  const i64 lanes = kernel.swept.threads;
  const i64 limit = lanes * kMostListEntriesPerThread;
  const i64 needed = kernel.ranking->least_room();
  const i64 least = std::max(needed, std::min({4 * needed, kShortList, limit}));
  const i64 most = kernel.swept.serial ? std::min({limit, 4 * least, 2 * lanes}) : least;
  kernel.ranking->room = choose.one_of("list_num", powers_of_two(least, most), 2 * least);
}

}  // namespace redtune
