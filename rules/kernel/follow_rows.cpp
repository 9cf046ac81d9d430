#include <algorithm>
#include <set>

#include "ir/schedule/stretches.h"
#include "rules/kernel/tiling_limits.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// Longer rows are worth a launch of their own, whose blocks can be shaped for them.
constexpr i64 kUsualLongestRow = 1024;
/// A top-k follows on longer rows too, while each of the block's threads has no more than this.
constexpr i64 kUsualElementsAThread = 32;

bool owns_whole_rows(const Kernel& kernel) {
  return holds<rows::OneTile>(kernel.rows) && holds<combine::InBlock>(kernel.combine) &&
         kernel.swept.grid == 1 && !kernel.blocks_per_sm && !holds<scans::LookBack>(kernel.scans) &&
         !holds<sharing::Dealt>(kernel.sharing) &&
         std::ranges::none_of(kernel.stores,
                              [](const Store& store) { return store.only_if.has_value(); });
}

/// The rows of `reader` that need just what one block of `writer` puts in `buffer`, or else 0.
i64 rows_fed(const Schedule& schedule, const Kernel& writer, const Kernel& reader,
             BufferId buffer) {
  if (writer.kept.grid == 1) {  // The only block feeds them all.
    const Expr rows = reader.kept.extent();
    return rows.is_constant() ? ceil_power_of_two(rows.constant_term()) : 0;
  }
  const std::optional<Stretch> written = stretch_of(schedule, writer, buffer);
  const std::optional<Stretch> read = stretch_of(schedule, reader, buffer);
  const std::optional<i64> elements = elements_of_block(schedule, writer, buffer);
  const bool fits =
      written && read && elements && written->end == read->end && *elements % read->elements == 0;
  return fits ? *elements / read->elements * read->rows : 0;
}

/// The rows of kernel `k` that each block of the launch before it could go on with, or else 0.
i64 rows_to_follow(const Schedule& schedule, size_t k) {
  if (!owns_whole_rows(schedule.kernels[k - 1])) return 0;
  const Kernel& reader = schedule.kernels[k];
  std::set<i64> rows;
  for (const Kernel& writer : schedule.launch_ending_with(k - 1)) {
    for (const Store& store : writer.stores) {
      if (reads(schedule, reader, store.buffer))
        rows.insert(rows_fed(schedule, writer, reader, store.buffer));
    }
  }
  return rows.size() == 1 ? *rows.begin() : 0;
}

/// Whether the two sweep the same rows of some input, as the sweeps of one kernel could.
bool sweep_alike(const Schedule& schedule, const Kernel& a, const Kernel& b) {
  const auto is_shared = [&](ValueId load) {
    return schedule.argument(schedule.values[load].buffer) != nullptr &&
           reads(schedule, b, schedule.values[load].buffer);
  };
  return a.kept.extent() == b.kept.extent() && a.swept.extent() == b.swept.extent() &&
         (a.group == 0 || b.group == 0) && !(a.ranking && b.ranking) &&
         std::ranges::any_of(Dataflow(schedule, a).loads(), is_shared);
}

std::string objection_to_following(const Schedule& schedule, const Kernel& before,
                                   const Kernel& follower, i64 rows) {
  if (schedule.signature->is_invariant()) return "its order of summation would follow the shape";
  if (follower.kept_fastest() || follower.has_stores(Level::Column) || follower.longest_run)
    return "the rows already have a layout of their own";
  const auto is_in_place = [&](const Store& store) { return schedule.is_in_place(store.buffer); };
  if (std::ranges::any_of(follower.stores, is_in_place))
    return "other blocks may still read what it replaces";
  if (rows == 0) return "it needs the results of other blocks";
  if (!is_power_of_two(rows)) return "a block's rows do not divide among its threads";
  if (sweep_alike(schedule, follower, before)) return "`fuse` joins such kernels";
  const auto fits = [&](i64 lanes) { return objection_to_lanes(follower, lanes).empty(); };
  return std::ranges::any_of(powers_of_two(1, kMaxThreads), fits) ? ""
                                                                  : "the block has too few threads";
}

}  // namespace

void follow_rows(Schedule& schedule, size_t k, Chooser& choose) {
  if (k == 0) return;
  const Kernel& before = schedule.kernels[k - 1];
  const i64 rows = rows_to_follow(schedule, k);
  Kernel follower = schedule.kernels[k];
  const i64 own_rows = std::max<i64>(rows, 1);
  follower.sharing = sharing::Following{own_rows, before.threads(), before.launched_threads()};
  const i64 longest = std::max(kUsualLongestRow,
                               follower.ranking ? kUsualElementsAThread * before.swept.threads : 0);
  const bool rows_are_short = schedule.domain.highest(follower.swept.extent()) <= longest;
  const bool has_enough_lanes =
      std::max<i64>(1, needed_lanes(follower)) <= before.threads() / own_rows;
  if (choose.new_flag("follow_rows", objection_to_following(schedule, before, follower, rows),
                      rows_are_short && has_enough_lanes))
    schedule.kernels[k] = std::move(follower);
}

}  // namespace redtune
