#include "search/buckets/regions.h"

#include <algorithm>

namespace redtune {
namespace {

/// A time within this factor of the winner's counts as equal, since timing is about that noisy.
constexpr double kAsGood = 1.015;

std::vector<Contender> contenders_of(const DomainSearch& search) {
  const std::vector<const Attempt*> ranking = search.ranking();
  if (ranking.empty())
    throw WorkError("no candidate passed; the last one: {}", search.last_failure());
  std::vector<Contender> contenders;
  for (const Attempt* attempt : ranking) {
    const double regret = std::max(1.0, attempt->score() / ranking.front()->score());
    if (regret <= kAsGood)
      contenders.push_back({*attempt->build, {search.timing_of(*attempt)}, regret});
  }
  return contenders;
}

class RegionMerger {
 public:
  RegionMerger(const Workload& workload, const BucketGrid& grid, TrialRunner& runner)
      : workload_(workload), grid_(grid), runner_(runner) {}

  /// The union of `a` and `b`, if `b` continues `a` along dim `d` and every variant can be shared.
  std::optional<Region> join(const Region& a, const Region& b, size_t d) const {
    Region both{a.bucket, {}};
    both.bucket[d] = b.bucket[d];
    if (both.bucket != b.bucket || a.bucket[d].high + 1 != b.bucket[d].low || is_hot(a, d) ||
        is_hot(b, d))
      return std::nullopt;
    both.bucket[d].low = a.bucket[d].low;
    for (size_t kind = 0; kind < kVariants; ++kind) {
      const std::vector<Contender>& left = a.variants.at(kind);
      const std::vector<Contender>& right = b.variants.at(kind);
      std::vector<Contender>& shared = both.variants.at(kind) = common(left, right);
      widen(shared, both.bucket);
      if (shared.empty() && !(left.empty() && right.empty())) return std::nullopt;
    }
    return both;
  }

 private:
  bool is_hot(const Region& region, size_t d) const {
    return std::ranges::count(grid_.hot[d], region.bucket[d].low) > 0;
  }

  /// The schedules that are on both lists. An empty list means that its region has no launches of
  /// this variant, and so accepts any.
  static std::vector<Contender> common(const std::vector<Contender>& left,
                                       const std::vector<Contender>& right) {
    if (left.empty() || right.empty()) return left.empty() ? right : left;
    std::vector<Contender> shared;
    for (const Contender& a : left) {
      for (const Contender& b : right) {
        if (a.build.config != b.build.config || a.build.source != b.build.source ||
            a.build.domain.multiples != b.build.domain.multiples)
          continue;
        Contender& both = shared.emplace_back(
            Contender{(a.timings.empty() ? b : a).build, a.timings, std::max(a.regret, b.regret)});
        both.timings.insert(both.timings.end(), b.timings.begin(), b.timings.end());
      }
    }
    std::ranges::stable_sort(shared, {}, &Contender::regret);
    return shared;
  }

  /// Keeps those whose code stays the same when they are built for all of `bucket`.
  void widen(std::vector<Contender>& contenders, const Bucket& bucket) const {
    std::erase_if(contenders, [&](Contender& contender) {
      Domain domain = contender.build.domain;
      domain.bucket = bucket;
      const std::optional<Candidate> candidate =
          Space(workload_, runner_.target(), domain).try_build(exactly(contender.build.config));
      if (!candidate || candidate->config != contender.build.config) return true;
      const std::string source = contender.build.source;
      contender.build = runner_.builder().generate(*candidate);
      return contender.build.source != source;
    });
  }

  const Workload& workload_;
  const BucketGrid& grid_;
  TrialRunner& runner_;
};

}  // namespace

std::vector<Region> regions_of(const Workload& workload, const BucketGrid& grid,
                               BucketSearch& buckets, const OrderConstraint& order,
                               TrialRunner& runner) {
  std::vector<Region> regions;
  for (const Cell& cell : grid.cells) {
    Region& region = regions.emplace_back(Region{cell.bucket, {}});
    for (size_t kind = 0; kind < kVariants; ++kind) {
      const std::optional<Variant>& variant = cell.variants.at(kind);
      if (!variant) continue;
      if (variant->timed) {
        region.variants.at(kind) = contenders_of(buckets.task_of(*variant).search);
        continue;
      }
      const std::vector<Config> near = buckets.leaders_near(variant->domain.typical, kind, 1);
      Space space(workload, runner.target(), variant->domain);
      const std::optional<Candidate> candidate =
          order.adapt(space, near.empty() ? Config{} : near.front());
      if (!candidate) throw InternalError("an untimed bucket cannot follow the order of summation");
      region.variants.at(kind) = {{runner.builder().generate(*candidate)}};
    }
  }
  return regions;
}

std::vector<Region> join_regions(const Workload& workload, const BucketGrid& grid,
                                 std::vector<Region> regions, TrialRunner& runner) {
  const RegionMerger merger(workload, grid, runner);
  std::map<Point, Region> by_low_corner;
  for (Region& region : regions) {
    Point corner;
    for (const Range& range : region.bucket) corner.push_back(range.low);
    by_low_corner.emplace(std::move(corner), std::move(region));
  }
  for (size_t d = 0; d < workload.signature.dims.size(); ++d) {
    for (auto& [corner, region] : by_low_corner) {
      for (Point beyond = corner;;) {
        beyond[d] = region.bucket[d].high + 1;
        const auto next = by_low_corner.find(beyond);
        std::optional<Region> both =
            next == by_low_corner.end() ? std::nullopt : merger.join(region, next->second, d);
        if (!both) break;
        region = *std::move(both);
        by_low_corner.erase(next);
      }
    }
  }
  regions.clear();
  for (auto& [corner, region] : by_low_corner) regions.push_back(std::move(region));
  return regions;
}

}  // namespace redtune
