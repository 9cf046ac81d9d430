// docs/promises.md bounds the error of a sum of n terms by that of 16 + min(n, 4096) / 8 roundings.
// A kernel in which some term would go through more additions than its share of those compensates.
#include <algorithm>
#include <bit>

#include "ir/schedule/steps.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// It leaves room for a second kernel that merges this one's partial results.
i64 allowed_additions(i64 terms) { return std::min<i64>(12 + terms / 8, 240); }

i64 tree_depth(i64 leaves) { return std::countr_zero(static_cast<u64>(ceil_power_of_two(leaves))); }

/// The most additions on the way from an element to the result of a row of `length`.
i64 additions_in_row(const Kernel& kernel, const Domain& domain, i64 length) {
  const Loop& swept = kernel.swept;
  const i64 vectors = ceil_div(length, swept.vector);
  const i64 tiles = ceil_div(vectors, swept.tile());
  const i64 in_tile =
      std::min(swept.vector, length) + std::min(swept.unroll, ceil_div(vectors, swept.threads)) - 2;
  const i64 steps = ceil_div(tiles, std::max<i64>(1, domain.lowest(swept.grid)));
  const i64 blocks = std::min(tiles, domain.highest(swept.grid));
  const i64 across = meets_in_workspace(kernel.combine)
                         ? blocks / swept.threads + tree_depth(std::min(blocks, swept.threads))
                     : holds<combine::Cluster>(kernel.combine) ? tree_depth(blocks)
                                                               : 0;
  return in_tile + std::min(steps, kMaxI32) + tree_depth(std::min(swept.threads, vectors)) + across;
}

/// A resident thread adds one of its rows after the other.
i64 additions_in_column(const Kernel& kernel, const Domain& domain, i64 length) {
  const i64 threads = domain.highest(kernel.kept.grid) * kernel.kept.tile() /
                      std::get<rows::Resident>(kernel.rows).batches;
  return std::min(ceil_div(length, std::max<i64>(1, threads)), kMaxI32) * kernel.kept.unroll;
}

/// Looks at the ends of the range of `terms`, and at doublings between them.
template <class Additions>
bool exceeds_the_bound(const Domain& domain, const Expr& terms, Additions additions) {
  const Range range = bounds(terms, domain.bucket);
  for (i64 n = std::max<i64>(range.low, 1); n < range.high && n < kMaxI32; n *= 2) {
    if (additions(n) > allowed_additions(n)) return true;
  }
  return range.high > 0 && additions(range.high) > allowed_additions(range.high);
}

}  // namespace

void compensate(Schedule& schedule, size_t k, Chooser& /*choose*/) {
  Kernel& kernel = schedule.kernels[k];
  // An invariant workload sums alike in all buckets, so what one shape needs, all get.
  const Domain domain =
      schedule.signature->is_invariant() ? Domain::any(*schedule.signature) : schedule.domain;
  const std::vector<ValueId> reductions = schedule.values_of(kernel, Value::Kind::Reduce);
  const auto needs_it = [&](Level level, const Expr& terms, auto additions) {
    const auto errs = [&](ValueId id) {
      return schedule.values[id].level == level && accumulates_error(schedule.values[id]);
    };
    return std::ranges::any_of(reductions, errs) &&
           exceeds_the_bound(domain, terms, [&](i64 n) { return additions(kernel, domain, n); });
  };
  const auto* resident = std::get_if<rows::Resident>(&kernel.rows);
  if (needs_it(Level::Row, kernel.longest_run.value_or(kernel.swept.extent()), additions_in_row) ||
      (resident != nullptr &&
       needs_it(Level::Column, floor_div(kernel.kept.extent(), resident->batches),
                additions_in_column)))
    kernel.folding = Folding::Compensated;
}

}  // namespace redtune
