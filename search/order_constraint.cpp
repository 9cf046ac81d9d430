#include "search/order_constraint.h"

#include <algorithm>
#include <array>

namespace redtune {
namespace {

constexpr std::array<std::string_view, 13> kOrdering = {
    "defer_inner",     "span_inner",       "cross_axes",   "vector_num",      "cross_vector_num",
    "tree_reduce_num", "reduce_inner_num", "grid_combine", "grid_reduce_num", "look_back",
    "look_back_num",   "scan_run_num",     "own_warps"};

}  // namespace

OrderConstraint::OrderConstraint(const Candidate& candidate) : name_(summation_order(candidate)) {
  for (const Kernel& kernel : candidate.schedule.kernels) {
    std::vector<std::string> names(kStructuralDecisions.begin(), kStructuralDecisions.end());
    if (!candidate.schedule.values_of(kernel, Value::Kind::Reduce).empty()) {
      for (const std::string_view name : kOrdering)
        names.push_back(decision_name(kernel.name, std::string(name)));
    }
    // The width of a column tile decides which of a column's lanes share a warp.
    if (kernel.kept_fastest() && kernel.swept.threads > 1)
      names.push_back(decision_name(kernel.name, "warp_num"));
    for (const std::string& name : names) {
      if (const auto found = candidate.config.find(name); found != candidate.config.end())
        decisions_.insert(*found);
    }
  }
}

std::optional<Candidate> OrderConstraint::build(Space& space, const Policy& policy) const {
  std::optional<Candidate> candidate = space.try_build([&](const Decision& decision) {
    const auto found = decisions_.find(decision.name);
    return found != decisions_.end() ? found->second : policy(decision);
  });
  if (candidate && !name_.empty() && summation_order(*candidate) != name_) return std::nullopt;
  return candidate;
}

std::optional<Candidate> OrderConstraint::adapt(Space& space, const Config& config) const {
  const Policy least_demanding = [](const Decision& decision) { return decision.choices.front(); };
  if (std::optional<Candidate> candidate = build(space, nearest_to(config))) return candidate;
  if (name_.empty()) return space.usual();
  std::optional<Candidate> candidate = build(space, exactly({}));
  return candidate ? candidate : build(space, least_demanding);
}

}  // namespace redtune
