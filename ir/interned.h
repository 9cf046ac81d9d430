#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>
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
    std::set<int> seen;
    while (!roots.empty()) {
      const int id = roots.back();
      roots.pop_back();
      if (!seen.insert(id).second || stop(id)) continue;
      roots.insert(roots.end(), (*this)[id].operands.begin(), (*this)[id].operands.end());
    }
    return {seen.begin(), seen.end()};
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
