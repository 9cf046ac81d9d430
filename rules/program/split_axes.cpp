#include <algorithm>

#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// In `(i * 4096 + j) // 131072`, each 32 steps of i make one of the quotient. Splitting i by 32
/// leaves no division.
std::vector<Split> splits_at_periods(const Atom& quotient) {
  std::vector<Split> splits;
  for (const Term& term : quotient.a.terms()) {
    const auto axis = std::ranges::find(term.factors, Atom::Kind::Axis, &Atom::kind);
    if (axis == term.factors.end()) continue;
    const std::optional<Expr> step = stride_along(quotient.a, axis->id);
    const std::optional<Expr> period = step ? exact_div(quotient.b, *step) : std::nullopt;
    if (period) splits.push_back({{axis->id, axis->a}, *period});
  }
  return splits;
}

}  // namespace

void split_axes(Schedule& schedule, Chooser& choose) {
  Schedule split = schedule;
  bool found = false;
  for (Kernel& kernel : split.kernels) {
    while (split_a_divided_axis(split, kernel, splits_at_periods)) found = true;
  }
  if (choose.new_flag("split_axes", found ? "" : "no index divides an axis evenly"))
    schedule = std::move(split);
}

}  // namespace redtune
