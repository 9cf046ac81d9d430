// The small changes by which a search goes from one config to the next.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rules/chooser.h"

namespace redtune {

/// Holds only the decisions that it changes.
using Move = Config;

/// The named options of a config. Schedules of different families are far apart in every way.
std::string family_of(const Config& config);

/// Adds the moves to the choices next to the one taken; for a named option, to all the others.
void add_moves(const Decision& decision, const Config& config, std::vector<Move>& moves);

/// Each kernel's moves, by their predicted gain. Kernels hardly interact, so their gains add up.
class RankedMoves {
 public:
  void offer(const Move& move, double gain_us);

  size_t kernels() const { return by_kernel_.size(); }
  /// The best move of every kernel that can gain.
  Move best() const;
  /// The best few of each kernel that gain, the largest gain first.
  std::vector<Move> gaining() const;
  /// Every kernel's move of that rank, unless it only merges partial results.
  Move of_rank(size_t rank) const;

 private:
  std::map<std::string, std::multimap<double, Move, std::greater<>>> by_kernel_;
};

}  // namespace redtune
