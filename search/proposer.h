#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "cost_model/surrogate.h"
#include "search/order.h"

namespace redtune {

/// Decides what to try next in one space. It keeps a pool of untried configs, which grows by
/// random draws and by small changes to the best so far, and offers the most promising of them.
class Proposer {
 public:
  /// `draws` is the number of random configs that the pool starts with.
  Proposer(Space& space, Order order, u64 seed, int draws)
      : space_(space), order_(std::move(order)), random_(seed), draws_(draws) {}

  /// Up to `count` configs, none of them in `tried` or proposed before. None once the space is
  /// spent.
  std::vector<Config> propose(std::span<const Sample> tried, size_t count, double daring);

 private:
  void add(const Policy& policy);
  void draw(int count);
  void add_neighbours(const Config& config);

  Space& space_;
  Order order_;
  Random random_;
  int draws_;
  std::set<Config> seen_;
  std::set<Config> expanded_;
  std::map<Config, double> pool_;  ///< With their estimates.
};

}  // namespace redtune
