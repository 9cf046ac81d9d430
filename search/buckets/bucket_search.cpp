#include "search/buckets/bucket_search.h"

#include <algorithm>
#include <numeric>

#include "search/buckets/points.h"
#include "support/parallel.h"

namespace redtune {

BucketSearch::BucketSearch(const Workload& workload, TrialRunner& runner, const BucketGrid& grid,
                           WarmStart warm_start, DomainSearch::Settings settings, size_t threads)
    : grid_(grid), warm_start_(std::move(warm_start)), threads_(threads) {
  for (const Cell& cell : grid.cells) {
    for (size_t kind = 0; kind < kVariants; ++kind) {
      const std::optional<Variant>& variant = cell.variants.at(kind);
      if (!variant || !variant->timed) continue;
      tasks_.emplace_back(workload, runner, *variant, kind, settings);
      ++settings.strategy.seed;
    }
  }
}

BucketSearch::BucketTask& BucketSearch::task_of(const Variant& variant) {
  return *std::ranges::find_if(tasks_, [&](const BucketTask& task) {
    return task.search.domain().bucket == variant.domain.bucket &&
           task.search.domain().multiples == variant.domain.multiples;
  });
}

std::vector<Config> BucketSearch::leaders_near(const Point& point, size_t kind,
                                               size_t count) const {
  const std::scoped_lock lock(leaders_);
  std::multimap<double, const Config*> by_distance;
  for (const BucketTask& task : tasks_) {
    if (task.leader)
      by_distance.emplace(grid_.distance(point, task.search.domain().typical) +
                              (task.kind == kind ? 0 : kOtherVariantDistance),
                          &*task.leader);
  }
  return first_distinct(by_distance, count);
}

void BucketSearch::visit(Allowance allowance,
                         const std::function<void(BucketTask&, Allowance)>& work) {
  // Tasks that run at once should be far apart, so that each finds finished neighbours. A
  // stride near the golden ratio of their number spreads them evenly.
  const size_t count = tasks_.size();
  size_t stride = count * 5 / 8;
  while (std::gcd(stride, count) != 1) ++stride;
  const auto nth = [&](size_t i) -> BucketTask& { return tasks_[i * stride % count]; };
  // Recorded launches steer most of the allowance, and the rest is spread evenly.
  const auto weight = [&](const BucketTask& task) {
    return 1 + 3 * task.share * static_cast<double>(count);
  };
  std::vector<double> remaining(count + 1);
  for (size_t i = count; i-- > 0;) remaining[i] = remaining[i + 1] + weight(nth(i));

  const Clock::time_point start = Clock::now();
  for_each_in_parallel(count, threads_, [&](size_t i) {
    BucketTask& task = nth(i);
    Allowance own{.patience = allowance.patience};
    if (allowance.trials < own.trials)
      own.trials =
          static_cast<i64>(static_cast<double>(allowance.trials) * weight(task) / remaining[0]);
    if (allowance.deadline < own.deadline) {
      const auto share_of = [&](Clock::time_point from, double all_weights) {
        const double share =
            std::min(1.0, weight(task) * static_cast<double>(threads_) / all_weights);
        return std::chrono::duration_cast<Clock::duration>((allowance.deadline - from) * share);
      };
      Clock::duration time = share_of(Clock::now(), remaining[i]);
      if (allowance.follows_siblings) time = std::min(time, share_of(start, remaining[0]));
      own.deadline = Clock::now() + time;
    }
    work(task, own);
    const std::vector<const Attempt*> ranking = task.search.ranking();
    const std::scoped_lock lock(leaders_);
    if (!ranking.empty()) task.leader = ranking.front()->build->config;
  });
}

void BucketSearch::for_each_task(const std::function<void(BucketTask&)>& work) {
  visit({}, [&](BucketTask& task, Allowance) { work(task); });
}

void BucketSearch::explore(Allowance allowance) {
  visit(allowance, [&](BucketTask& task, Allowance own) {
    const Point& point = task.search.domain().typical;
    std::vector<Config> seeds = leaders_near(point, task.kind, allowance.follows_siblings ? 1 : 3);
    std::optional<Precedent> precedent;
    if (allowance.follows_siblings)
      precedent = {warm_start_.near(point, 2), warm_start_.siblings_over_floor(point)};
    else
      std::ranges::move(warm_start_.near(point, 2), std::back_inserter(seeds));
    if (const std::optional<Config> incumbent = warm_start_.incumbent(point))
      seeds.push_back(*incumbent);
    task.search.begin(seeds, std::move(precedent));
    task.search.run(own);
  });
}

void BucketSearch::refine(Allowance allowance) {
  visit(allowance, [&](BucketTask& task, Allowance own) {
    task.search.try_like(leaders_near(task.search.domain().typical, task.kind,
                                      task.search.has_started_well() ? 2 : 6));
    task.search.run(own);
    const std::optional<Config> incumbent = warm_start_.incumbent(task.search.domain().typical);
    if (!incumbent && task.search.is_level()) return;
    Race race{.finalists = tasks_.size() == 1 ? 8U : 3U, .incumbent = incumbent};
    if (Clock::now() < allowance.deadline) {
      race.ends = distant_ends(task.search.space().workload().signature, task.search.domain(),
                               grid_.most_bytes);
    }
    task.search.race(race);
  });
}

}  // namespace redtune
