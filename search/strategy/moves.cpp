#include "search/strategy/moves.h"

#include <algorithm>
#include <ranges>

namespace redtune {
namespace {

std::vector<Choice> alternatives(const Decision& decision) {
  const auto at =
      std::ranges::lower_bound(decision.choices, decision.taken) - decision.choices.begin();
  std::vector<Choice> near;
  for (std::ptrdiff_t i = 0; i < std::ssize(decision.choices); ++i) {
    const bool close = std::holds_alternative<std::string>(decision.taken) || std::abs(i - at) <= 2;
    if (close && decision.choices[i] != decision.taken) near.push_back(decision.choices[i]);
  }
  return near;
}

i64 number(const Config& config, const std::string& name) { return std::get<i64>(config.at(name)); }

}  // namespace

std::string family_of(const Config& config) {
  std::string family;
  for (const auto& [name, choice] : config) {
    const auto* option = std::get_if<std::string>(&choice);
    if (option != nullptr && *option != "no" && !is_minor(name)) family += name + *option;
  }
  return family;
}

void add_moves(const Decision& decision, const Config& config, std::vector<Move>& moves) {
  constexpr std::string_view kLanes = "tree_reduce_num";
  const std::string& name = decision.name;
  const std::string warps = std::string(kernel_prefix(name)) + "warp_num";
  for (const Choice& choice : alternatives(decision)) {
    moves.push_back({{name, choice}});
    if (!name.ends_with(kLanes) || !config.contains(warps)) continue;
    // More threads a row mean fewer rows a block, so also try the block that keeps its rows.
    const i64 kept = number(config, warps) * std::get<i64>(choice) / number(config, name);
    moves.push_back({{name, choice}, {warps, kept}});
  }
}

void RankedMoves::offer(const Move& move, double gain_us) {
  by_kernel_[std::string(kernel_prefix(move.begin()->first))].emplace(gain_us, move);
}

Move RankedMoves::best() const {
  Move all;
  for (const auto& [kernel, moves] : by_kernel_) {
    if (moves.begin()->first > 0) all.merge(Move(moves.begin()->second));
  }
  return all;
}

std::vector<Move> RankedMoves::gaining() const {
  constexpr int kOfAKernel = 6;
  std::multimap<double, const Move*, std::greater<>> by_gain;
  for (const auto& [kernel, moves] : by_kernel_) {
    for (const auto& [gain_us, move] : moves | std::views::take(kOfAKernel)) {
      if (gain_us > 0) by_gain.emplace(gain_us, &move);
    }
  }
  std::vector<Move> all;
  for (const auto& [gain_us, move] : by_gain) all.push_back(*move);
  return all;
}

Move RankedMoves::of_rank(size_t rank) const {
  Move all;
  for (const auto& [kernel, moves] : by_kernel_) {
    if (rank < moves.size() && !is_minor(kernel))
      all.merge(Move(std::next(moves.begin(), static_cast<std::ptrdiff_t>(rank))->second));
  }
  return all;
}

}  // namespace redtune
