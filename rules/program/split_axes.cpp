#include <algorithm>

#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// In `(i * 4096 + j) // 131072`, each 32 steps of i make one of the quotient. Splitting i by 32
/// leaves no division.
bool split_one_axis(Schedule& schedule, Kernel& kernel) {
  std::vector<std::pair<Axis, Expr>> splits;
  const auto note = [&](const Atom& quotient) {
    if (quotient.kind != Atom::Kind::Div) return;
    for (const Term& term : quotient.a.terms()) {
      const auto axis = std::ranges::find(term.factors, Atom::Kind::Axis, &Atom::kind);
      if (axis == term.factors.end()) continue;
      const std::optional<Expr> step = stride_along(quotient.a, axis->id);
      const std::optional<Expr> period = step ? exact_div(quotient.b, *step) : std::nullopt;
      if (period) splits.emplace_back(Axis{axis->id, axis->a}, *period);
    }
  };
  for (const ValueId id : schedule.values_of(kernel)) {
    for (const Expr& e : schedule.values[id].index) for_each_atom(e, note);
  }
  return kernel.kept.axes.size() + kernel.swept.axes.size() < 2 * kMaxRank &&
         std::ranges::any_of(
             splits,
             [&](const auto& split) {
               return split_axis(schedule, kernel, split.first, split.second);
             });
}

}  // namespace

void split_axes(Schedule& schedule, Chooser& choose) {
  Schedule split = schedule;
  bool found = false;
  for (Kernel& kernel : split.kernels) {
    while (split_one_axis(split, kernel)) found = true;
  }
  if (choose.new_flag("split_axes", found ? "" : "no index divides an axis evenly"))
    schedule = std::move(split);
}

}  // namespace redtune
