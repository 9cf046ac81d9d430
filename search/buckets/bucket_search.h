// Shares one workload's budget out among the searches of its buckets.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "search/buckets/grid.h"
#include "search/domain_search.h"
#include "search/warm_start.h"

namespace redtune {

/// Searches every timed variant of a grid. Neighbours lend each other their winners.
class BucketSearch {
 public:
  /// The search of one variant.
  struct BucketTask {
    BucketTask(const Workload& workload, TrialRunner& runner, const Variant& variant, size_t number,
               const DomainSearch::Settings& settings)
        : search(workload, runner, variant.domain, settings), kind(number), share(variant.share) {}

    DomainSearch search;
    size_t kind;   ///< Which of its cell's variants it is.
    double share;  ///< Its fraction of the recorded launches.

    std::optional<Config> leader = {};  ///< Its best so far, for neighbours to read.
  };

  BucketSearch(const Workload& workload, TrialRunner& runner, const BucketGrid& grid,
               WarmStart warm_start, DomainSearch::Settings settings, size_t threads);

  std::deque<BucketTask>& tasks() { return tasks_; }
  /// The task of one of the grid's variants, which must be timed.
  BucketTask& task_of(const Variant& variant);
  /// The leaders of the tasks nearest to a point, each once; those of the same kind count as
  /// nearer.
  std::vector<Config> leaders_near(const Point& point, size_t kind, size_t count) const;

  /// The first round: CINN's default, what is known nearby, and a search.
  void explore(Allowance allowance);
  /// The second round: the neighbours' winners, more search, and a race of the finalists.
  void refine(Allowance allowance);
  void for_each_task(const std::function<void(BucketTask&)>& work);

 private:
  /// Shares the allowance out among the tasks.
  void visit(Allowance allowance, const std::function<void(BucketTask&, Allowance)>& work);

  const BucketGrid& grid_;
  WarmStart warm_start_;
  size_t threads_;
  std::deque<BucketTask> tasks_;
  mutable std::mutex leaders_;
};

}  // namespace redtune
