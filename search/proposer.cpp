#include "search/proposer.h"

#include <algorithm>

#include "cost_model/estimate.h"

namespace redtune {
namespace {

constexpr size_t kParents = 2;
constexpr int kDoubleMoves = 24;
constexpr size_t kLargestPool = 1200;

/// Whether a decision belongs to a small kernel that only merges partial results.
bool is_minor(const Decision& decision) { return decision.name.find("b.") != std::string::npos; }

/// The choices next to the one taken; for a named option, all the others.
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

}  // namespace

void Proposer::add(const Policy& policy) {
  const std::optional<Candidate> candidate = order_.build(space_, policy);
  if (candidate && seen_.insert(candidate->config).second)
    pool_[candidate->config] = estimate_us(candidate->schedule);
}

void Proposer::draw(int count) {
  for (int i = 0; i < count; ++i) {
    add([&](const Decision& decision) {
      return is_minor(decision) ? decision.taken
                                : decision.choices[pick(random_, decision.choices.size())];
    });
  }
}

void Proposer::add_neighbours(const Config& config) {
  const std::optional<Candidate> parent =
      expanded_.insert(config).second ? order_.build(space_, exactly(config)) : std::nullopt;
  if (!parent) return;
  std::vector<std::pair<std::string, Choice>> moves;
  for (const Decision& decision : parent->decisions) {
    if (order_.decisions().contains(decision.name)) continue;
    for (const Choice& choice : alternatives(decision)) moves.emplace_back(decision.name, choice);
  }
  const auto moved = [&](std::initializer_list<size_t> numbers) {
    Config child = config;
    for (const size_t number : numbers) child[moves[number].first] = moves[number].second;
    // Unless it is what changes, a block keeps its number of rows rather than of warps.
    const auto number = [](const Config& of, const char* name) {
      return std::get<i64>(of.at(name));
    };
    if (numbers.size() == 1 && moves[*numbers.begin()].first == "tree_reduce_num") {
      Config scaled = child;
      scaled["warp_num"] = number(config, "warp_num") * number(child, "tree_reduce_num") /
                           number(config, "tree_reduce_num");
      add(nearest_to(scaled));
    }
    add(nearest_to(child));
  };
  for (size_t i = 0; i < moves.size(); ++i) moved({i});
  for (int i = 0; i < kDoubleMoves && !moves.empty(); ++i)
    moved({pick(random_, moves.size()), pick(random_, moves.size())});
}

std::vector<Config> Proposer::propose(std::span<const Sample> tried, size_t count, double daring) {
  const auto by_estimate = [](const auto& pair) { return pair.second; };
  for (const Sample& sample : tried) {
    seen_.insert(*sample.config);
    pool_.erase(*sample.config);
  }
  if (expanded_.empty()) {
    draw(draws_);
    for (size_t i = 0; i < kParents && !pool_.empty(); ++i)
      add_neighbours(Config(std::ranges::min_element(pool_, {}, by_estimate)->first));
  }
  std::vector<Sample> parents(tried.begin(), tried.end());
  std::ranges::stable_sort(parents, {}, &Sample::time_us);
  std::erase_if(parents, [&](const Sample& sample) { return expanded_.contains(*sample.config); });
  for (size_t i = 0; i < std::min(kParents, parents.size()); ++i)
    add_neighbours(*parents[i].config);
  draw(pool_.size() < count ? draws_ : draws_ / 20);
  while (pool_.size() > kLargestPool) pool_.erase(std::ranges::max_element(pool_, {}, by_estimate));

  std::vector<Sample> untried;
  for (const auto& [config, estimate] : pool_) untried.push_back({&config, estimate});
  std::vector<Config> picks;
  for (const size_t i : most_promising(tried, untried, count, daring))
    picks.push_back(*untried[i].config);
  for (const Config& config : picks) pool_.erase(config);
  return picks;
}

}  // namespace redtune
