#include "cost_model/run_lengths.h"

#include <algorithm>
#include <cmath>

#include "ir/schedule/steps.h"

namespace redtune {

LongestRun longest_run_in(const Signature& signature, const Point& point) {
  LongestRun longest;
  for (const Argument& input : signature.arguments) {
    if (!input.offsets) continue;
    const double runs = std::max(2.0, static_cast<double>(evaluate(input.shape[0], point)));
    const double skew = input.offsets->skew;
    // About the largest of so many normal draws.
    const double deviations = 0.9 * std::sqrt(2 * std::log(runs));
    const double share = std::min(1.0, std::exp(skew * (deviations - skew / 2)) / runs);
    const double length = share * static_cast<double>(evaluate(input.offsets->last, point));
    if (length > longest.length) longest = {length, share};
  }
  return longest;
}

double steps_in_runs(const Schedule& schedule, const Kernel& kernel) {
  const auto usually = [&](const Expr& e) {
    return static_cast<double>(schedule.domain.usually(e));
  };
  const Expr rows = kWarpSize / lanes_in_warp(kernel) * kernel.kept.vector;
  const bool has_columns = kernel.kept_fastest() && kernel.kept.axes.size() > 1;
  const double runs =
      usually(has_columns ? ceil_div(rows, max(kernel.kept.axes.back().extent, 1)) : rows);
  const double tiles = usually(kernel.swept.extent()) / static_cast<double>(kernel.swept.span());
  return 0.7 + tiles * (1 + 0.4 * std::log2(runs));
}

}  // namespace redtune
