#include "cost_model/team_work.h"

#include <algorithm>
#include <cmath>

#include "ir/schedule/steps.h"

namespace redtune {
namespace {

/// So many times, a row's threads put together `values` each.
void add_exchanges(Work& work, const Kernel& kernel, double count, double values = 1) {
  const auto lanes = static_cast<double>(lanes_in_warp(kernel));
  const double warps = static_cast<double>(kernel.swept.threads) / lanes;
  work.instructions +=
      count * values * (3 * std::log2(lanes) + 2 * std::min(warps, kernel.ranking ? 4 : warps) + 4);
  work.latency_us += count * (0.015 * std::log2(lanes) + (warps > 1 ? 0.05 : 0));
}

}  // namespace

Work scan_work(const Schedule& schedule, const Kernel& kernel, double tiles) {
  Work work;
  add_exchanges(work, kernel, tiles,
                static_cast<double>(kernel.kept.unroll * kernel.swept.unroll * kernel.kept.vector));
  if (holds<scans::AcrossCluster>(kernel.scans)) work.latency_us += 0.6;
  const auto* tree = std::get_if<scans::LookBack>(&kernel.scans);
  if (tree == nullptr) return work;
  const auto radix = static_cast<double>(tree->radix);
  const auto blocks = static_cast<double>(schedule.domain.usually(kernel.swept.grid));
  const double levels = std::log2(blocks) / std::log2(radix);
  const double siblings = levels * radix / 2 / static_cast<double>(kernel.swept.threads);
  work.latency_us += kL2LatencyUs * (2 + levels + siblings);
  return work;
}

Work list_work(const Schedule& schedule, const Kernel& kernel, ValueId list, double tiles) {
  constexpr double kExchangesForABound = 5;
  const Ranking& ranking = kernel.list();
  const auto lanes = static_cast<double>(kernel.swept.threads);
  const auto count = static_cast<double>(ranking.count);
  const auto room = static_cast<double>(ranking.room);
  const auto elements = static_cast<double>(kernel.elements_per_thread());
  Work work;
  if (ranking.by_rounds) {
    work.instructions = count * 6 * elements;
    add_exchanges(work, kernel, lanes == kWarpSize ? count / 2 : 2 * count);
    return work;
  }
  const double share = std::ceil(count / lanes);
  // The bound is raised each time that the row so far has grown by a factor.
  const bool has_bound = schedule.values[list].starting_bound().has_value();
  const double bounds = has_bound ? 0 : 1 + std::log2(tiles) / std::log2(room / count);
  // A warp looks into a vector if any of its lanes' reaches the bound.
  const double looked_into =
      std::min(1.0, kWarpSize * count / static_cast<double>(kernel.swept.tile()));
  work.instructions = (2 + 9 * looked_into) * tiles * elements;
  // Until the bound is raised, each tile lists about as many as are wanted.
  const double found = has_bound ? count : std::min(1.2 * count * tiles, room);
  if (found > (ranking.is_sorted() ? 1.5 * count : static_cast<double>(ranking.ranks()))) {
    work.instructions += 150 + 150 * found / lanes;
    add_exchanges(work, kernel, 2 * kExchangesForABound + found / lanes);
  }
  const bool by_histogram = count > lanes || lanes > kWarpSize;
  work.instructions += bounds * (by_histogram ? 100 + 60 * share : 20);
  add_exchanges(work, kernel, tiles + bounds * (by_histogram ? kExchangesForABound : 2));
  if (!ranking.is_sorted()) return work;
  // A bound from barely enough lanes lets more through.
  const double listed = count <= lanes ? -lanes * std::log1p(-count / (lanes + 1)) : count;
  work.instructions += std::min(6 * listed * listed / lanes, 400 * share);
  add_exchanges(work, kernel, share > 1 ? 6 : 2);
  return work;
}

}  // namespace redtune
