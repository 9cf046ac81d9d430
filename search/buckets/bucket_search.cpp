#include "search/buckets/bucket_search.h"

#include <algorithm>
#include <numeric>

#include "support/parallel.h"

namespace redtune {

Survey::Survey(const Workload& workload, Lab& lab, const Grid& grid, Kin kin,
               DomainSearch::Settings settings, size_t threads)
    : grid_(grid), kin_(std::move(kin)), threads_(threads) {
  for (const Cell& cell : grid.cells) {
    for (size_t kind = 0; kind < kVariants; ++kind) {
      const std::optional<Variant>& variant = cell.variants.at(kind);
      if (!variant || !variant->timed) continue;
      sites_.emplace_back(workload, lab, *variant, kind, settings);
      ++settings.strategy.seed;
    }
  }
}

Survey::Site& Survey::site_of(const Variant& variant) {
  return *std::ranges::find_if(sites_, [&](const Site& site) {
    return site.search.domain().bucket == variant.domain.bucket &&
           site.search.domain().multiples == variant.domain.multiples;
  });
}

std::vector<Config> Survey::leaders_near(const Point& point, size_t kind, size_t count) const {
  constexpr double kOtherKind = 4;
  const std::scoped_lock lock(leaders_);
  std::multimap<double, const Config*> by_distance;
  for (const Site& site : sites_) {
    if (site.leader)
      by_distance.emplace(grid_.distance(point, site.search.domain().typical) +
                              (site.kind == kind ? 0 : kOtherKind),
                          &*site.leader);
  }
  return first_distinct(by_distance, count);
}

void Survey::visit(Allowance allowance, const std::function<void(Site&, Allowance)>& work) {
  // Sites that run at once should be far apart, so that each finds finished neighbours.
  const size_t count = sites_.size();
  size_t stride = count * 5 / 8;
  while (std::gcd(stride, count) != 1) ++stride;
  const auto nth = [&](size_t i) -> Site& { return sites_[i * stride % count]; };
  // Recorded launches steer most of the effort, and the rest is spread evenly.
  const auto weight = [&](const Site& site) {
    return 1 + 3 * site.share * static_cast<double>(count);
  };
  std::vector<double> remaining(count + 1);
  for (size_t i = count; i-- > 0;) remaining[i] = remaining[i + 1] + weight(nth(i));

  for_each_in_parallel(count, threads_, [&](size_t i) {
    Site& site = nth(i);
    Allowance own{.patience = allowance.patience};
    if (allowance.trials < own.trials)
      own.trials =
          static_cast<i64>(static_cast<double>(allowance.trials) * weight(site) / remaining[0]);
    if (allowance.deadline < own.deadline) {
      const double share =
          std::min(1.0, weight(site) * static_cast<double>(threads_) / remaining[i]);
      own.deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                        (allowance.deadline - Clock::now()) * share);
    }
    work(site, own);
    const std::vector<const Attempt*> ranking = site.search.ranking();
    const std::scoped_lock lock(leaders_);
    if (!ranking.empty()) site.leader = ranking.front()->build->config;
  });
}

void Survey::for_each_site(const std::function<void(Site&)>& work) {
  visit({}, [&](Site& site, Allowance) { work(site); });
}

void Survey::explore(Allowance allowance) {
  visit(allowance, [&](Site& site, Allowance own) {
    const Point& point = site.search.domain().typical;
    std::vector<Config> seeds = leaders_near(point, site.kind, 3);
    std::ranges::move(kin_.near(point, 2), std::back_inserter(seeds));
    if (const std::optional<Config> incumbent = kin_.incumbent(point)) seeds.push_back(*incumbent);
    site.search.begin(seeds);
    site.search.run(own);
  });
}

void Survey::refine(Allowance allowance) {
  visit(allowance, [&](Site& site, Allowance own) {
    site.search.try_like(leaders_near(site.search.domain().typical, site.kind, 6));
    site.search.run(own);
    site.search.race(sites_.size() == 1 ? 8 : 3, kin_.incumbent(site.search.domain().typical));
  });
}

}  // namespace redtune
