#include "search/buckets/invariance.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

namespace redtune {
namespace {

constexpr size_t kOrdersInARound = 16;
constexpr int kRounds = 3;

class OrderSearch {
 public:
  OrderSearch(BucketSearch& bound, BucketSearch& free, const std::vector<Space*>& others)
      : bound_(bound), free_(free), spaces_(others) {
    for (BucketSearch::BucketTask& task : bound.tasks()) spaces_.push_back(&task.search.space());
  }

  OrderConstraint run(Clock::time_point deadline) {
    // The general kernel is the most constrained, so its own order is the likeliest to fit all.
    offer(*spaces_.front(), {});
    offer(*spaces_.front(), {{"grid_combine", "none"}});
    for (const char* fuse : {"rows", "epilogues"})
      offer(*spaces_.front(),
            {{"fuse", fuse}, {"grid_combine", "none"}, {"tree_reduce_num", 1}, {"vector_num", 1}},
            true);
    for (size_t i = 0; i < free_.tasks().size(); ++i) {
      Config leader = free_.tasks()[i].leader.value_or(Config{});
      offer(bound_.tasks()[i].search.space(), leader);
      leader["grid_combine"] = "none";
      offer(bound_.tasks()[i].search.space(), leader);
    }
    for (int round = 0;
         round < kRounds && !waiting_.empty() && (round == 0 || Clock::now() < deadline); ++round) {
      time_waiting();
      if (best_) offer_neighbours(*best_);
    }
    if (!best_) throw WorkError("no one order of summation works for every shape");
    return *best_;
  }

 private:
  void offer(Space& space, const Config& config, bool last_resort = false) {
    if (waiting_.size() >= kOrdersInARound || (last_resort && !waiting_.empty())) return;
    const std::optional<Candidate> candidate = space.try_build(nearest_to(config));
    if (!candidate) return;
    const OrderConstraint order(*candidate);
    if (!seen_.insert(order.name()).second) return;
    if (std::ranges::all_of(spaces_,
                            [&](Space* each) { return order.adapt(*each, {}).has_value(); }))
      waiting_.push_back(order);
  }

  void offer_neighbours(const OrderConstraint& order) {
    Space& space = *spaces_.back();
    for (const auto& [name, choice] : order.decisions()) {
      const i64* number = std::get_if<i64>(&choice);
      for (const bool up : {true, false}) {
        Config moved = order.decisions();
        moved[name] = number == nullptr ? Choice(up ? "yes" : "no")
                      : up              ? *number * 2
                                        : *number / 2;
        offer(space, moved);
      }
    }
  }

  void time_waiting() {
    std::vector<double> costs(waiting_.size());
    std::mutex mutex;
    bound_.for_each_task([&](BucketSearch::BucketTask& task) {
      const std::vector<Config> near =
          free_.leaders_near(task.search.domain().typical, task.kind, 1);
      std::vector<Candidate> candidates;
      for (const OrderConstraint& order : waiting_) {
        // The unconstrained winner's block size and row cache suited its own order of summation,
        // so the rules choose them afresh.
        Config free_part = near.empty() ? Config{} : near.front();
        free_part.erase("row_cache");
        free_part.erase("warp_num");
        candidates.push_back(order.adapt(task.search.space(), free_part).value());
      }
      const std::vector<std::optional<double>> times = task.search.try_all(candidates);
      const double weight = 1 + task.share * static_cast<double>(bound_.tasks().size());
      const std::scoped_lock lock(mutex);
      for (size_t i = 0; i < times.size(); ++i)
        costs[i] += weight * std::log(times[i].value_or(std::numeric_limits<double>::infinity()));
    });
    for (size_t i = 0; i < costs.size(); ++i) {
      if (costs[i] < lowest_) std::tie(lowest_, best_) = std::pair(costs[i], waiting_[i]);
    }
    waiting_.clear();
  }

  BucketSearch& bound_;
  BucketSearch& free_;
  std::vector<Space*> spaces_;
  std::set<std::string> seen_;
  std::vector<OrderConstraint> waiting_;
  std::optional<OrderConstraint> best_;
  double lowest_ = std::numeric_limits<double>::infinity();
};

}  // namespace

OrderConstraint choose_order(BucketSearch& bound, BucketSearch& free,
                             const std::vector<Space*>& others, Clock::time_point deadline) {
  const OrderConstraint order = OrderSearch(bound, free, others).run(deadline);
  bound.for_each_task([&](BucketSearch::BucketTask& task) { task.search.hold_to(order); });
  return order;
}

}  // namespace redtune
