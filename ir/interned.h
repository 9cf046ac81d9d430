// The store behind a Program's nodes and a Schedule's values, which keeps equal ones once.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <queue>
#include <span>
#include <vector>

namespace redtune {

/// An append-only DAG in which equal nodes share one id, and operands precede their users.
/// Copies share the nodes, whose addresses never change.
template <class Node>
class Interned {
 public:
  int add(Node node) {
    if (const auto found = ids_.find(&node); found != ids_.end()) return found->second;
    nodes_.push_back(std::make_shared<const Node>(std::move(node)));
    return ids_[nodes_.back().get()] = size() - 1;
  }

  const Node& operator[](int id) const { return *nodes_.at(id); }
  int size() const { return static_cast<int>(nodes_.size()); }

  /// `roots` and all that they depend on, operands first. The walk ends at nodes that `stop` picks.
  template <class Stop>
  std::vector<int> reachable(std::vector<int> roots, Stop stop) const {
    // Taking the highest id first brings all visits to a node together.
    std::priority_queue pending(std::less<>(), std::move(roots));
    std::vector<int> seen;
    while (!pending.empty()) {
      const int id = pending.top();
      pending.pop();
      if (!seen.empty() && seen.back() == id) continue;
      seen.push_back(id);
      if (stop(id)) continue;
      for (const int operand : (*this)[id].operands) pending.push(operand);
    }
    std::ranges::reverse(seen);
    return seen;
  }

  std::vector<int> reachable(std::vector<int> roots) const {
    return reachable(std::move(roots), [](int) { return false; });
  }

 private:
  struct ByContent {
    bool operator()(const Node* a, const Node* b) const { return *a < *b; }
  };

  std::vector<std::shared_ptr<const Node>> nodes_;
  std::map<const Node*, int, ByContent> ids_;
};

}  // namespace redtune
