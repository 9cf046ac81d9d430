#include "search/strategy/evolution.h"

#include <algorithm>

namespace redtune {
namespace {

/// For so many initial draws, the pool evolves one generation under the model alone.
constexpr int kDrawsForAGeneration = 50;
/// A large program draws only its structure, and so needs one draw for this many.
constexpr int kDrawsForAStructure = 25;
/// Each round mutates this many of the fastest configs that have not been mutated yet.
constexpr size_t kParents = 2;
/// Each round also makes `kCrossings` children of pairs among the `kMates` fastest.
constexpr size_t kMates = 8;
constexpr int kCrossings = 12;
/// These two bound the memory of a long search, and the time to rank its pool.
constexpr size_t kLargestPool = 1000;
constexpr size_t kMostDropped = 10 * kLargestPool;
/// Some picks ignore the model, so that a family which it misjudges still gets measured.
constexpr size_t kRandomPickEvery = 6;
/// The weight of a prediction's uncertainty when picking: a lower confidence bound.
constexpr double kDaring = 1;

/// The best of each family in a ranked pool, in the same order.
std::vector<Observation> family_leaders(std::vector<Observation> pool) {
  std::set<std::string> families;
  std::erase_if(
      pool, [&](const Observation& s) { return !families.insert(family_of(*s.config)).second; });
  return pool;
}

/// Takes about half of `other`'s decisions. With `by_kernel` those of a kernel stay together, so
/// that kernels which were improved in different trials come into one.
Config crossed(Config child, const Config& other, bool by_kernel, Random& random) {
  by_kernel &= std::ranges::any_of(
      other, [&](const auto& decision) { return !kernel_prefix(decision.first).empty(); });
  std::map<std::string_view, bool> taken;
  for (const auto& [name, choice] : other) {
    const bool heads = pick(random, 2) == 0;
    if (taken.try_emplace(by_kernel ? kernel_prefix(name) : name, heads).first->second)
      child[name] = choice;
  }
  return child;
}

}  // namespace

void Evolution::add(std::optional<Proposal> proposal) {
  if (proposal && seen_.insert(fingerprint(proposal->config)).second)
    pool_.emplace(std::move(proposal->config), proposal->prediction);
}

void Evolution::draw(int count) {
  if (source_.is_large()) {
    for (int i = 0; i < count / kDrawsForAStructure; ++i) add(source_.draw_structure(random_));
  } else {
    for (int i = 0; i < count; ++i) add(source_.draw(random_));
  }
}

void Evolution::mutate(const Config& parent) {
  if (!mutated_.insert(fingerprint(parent)).second) return;
  for (Proposal& child : source_.neighbours(parent, random_)) add(std::move(child));
}

std::vector<Observation> Evolution::ranked_pool() const {
  std::vector<Observation> ranked;
  for (const auto& [config, prediction] : pool_) ranked.push_back({&config, prediction});
  std::ranges::stable_sort(ranked, {}, [](const Observation& s) { return s.prediction.time_us; });
  return ranked;
}

void Evolution::evolve_unmeasured() {
  add(source_.nearest({}));
  draw(settings_.draws);
  // Early generations carry several families, so that none is judged by a poor draw.
  for (int left = settings_.draws / kDrawsForAGeneration; left > 0; --left) {
    const std::vector<Observation> leaders = family_leaders(ranked_pool());
    const size_t families = std::min<size_t>(source_.is_large() ? 1 : left, leaders.size());
    for (size_t i = 0; i < families; ++i) mutate(*leaders[i].config);
  }
}

void Evolution::breed(std::span<const Observation> tried) {
  std::vector<Observation> parents(tried.begin(), tried.end());
  std::ranges::stable_sort(parents, {}, &Observation::time_us);
  for (int i = 0; i < kCrossings && parents.size() > 1; ++i) {
    const auto mate = [&] {
      return parents[pick(random_, std::min(kMates, parents.size()))].config;
    };
    const Config* const first = mate();
    add(source_.nearest(crossed(*first, *mate(), i % 2 == 0, random_)));
  }
  std::erase_if(parents, [&](const Observation& sample) {
    return mutated_.contains(fingerprint(*sample.config));
  });
  for (size_t i = 0; i < std::min(kParents, parents.size()); ++i) mutate(*parents[i].config);
}

const Config& Evolution::random_pick(const std::vector<Observation>& pool) {
  // Most families are hopeless. Every other time the best untried one has its turn, and otherwise
  // the better of two that are drawn.
  std::vector<Observation> leaders = family_leaders(pool);
  const auto picks = [&](const Observation& sample) {
    return picks_by_family_[family_of(*sample.config)];
  };
  const int fewest = picks(*std::ranges::min_element(leaders, {}, picks));
  std::erase_if(leaders, [&](const Observation& sample) { return picks(sample) > fewest; });
  if (random_picks_++ % 2 == 0) return *leaders.front().config;
  const size_t first = pick(random_, leaders.size());
  return *leaders[std::min(first, pick(random_, leaders.size()))].config;
}

Proposal Evolution::take(const Config& config) {
  ++picks_;
  taken_.insert(fingerprint(config));
  ++picks_by_family_[family_of(config)];
  auto node = pool_.extract(config);
  return {std::move(node.key()), node.mapped()};
}

std::vector<Proposal> Evolution::propose(std::span<const Observation> tried, size_t count) {
  const bool first = seen_.empty();
  if (first) evolve_unmeasured();
  for (const Observation& sample : tried) {
    seen_.insert(*taken_.insert(fingerprint(*sample.config)).first);
    pool_.erase(*sample.config);
  }
  // Forgetting the configs that fell out of the pool bounds memory, and lets them enter again.
  if (seen_.size() > taken_.size() + kMostDropped) seen_ = taken_;
  breed(tried);
  draw(pool_.size() < count ? settings_.draws : first ? 0 : settings_.draws / 20);

  std::vector<Proposal> picks;
  const size_t at_random =
      settings_.explores ? (picks_ + count) / kRandomPickEvery - picks_ / kRandomPickEvery : 0;
  while (picks.size() < at_random && !pool_.empty())
    picks.push_back(take(random_pick(ranked_pool())));

  std::vector<Observation> pool = ranked_pool();
  for (; pool.size() > kLargestPool; pool.pop_back()) pool_.erase(Config(*pool.back().config));
  const double daring = settings_.explores && !tried.empty() ? kDaring : 0;
  for (const size_t i : most_promising(tried, pool, count - picks.size(), daring))
    picks.push_back(take(*pool[i].config));
  return picks;
}

}  // namespace redtune
