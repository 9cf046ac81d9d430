#include "search/strategy/config_source.h"

#include <algorithm>
#include <cmath>

#include "search/buckets/points.h"

namespace redtune {
namespace {

constexpr int kDoubleMoves = 24;
constexpr size_t kMostPredictions = 1 << 14;
/// How many moves in every kernel at once are offered, beside the best.
constexpr size_t kJointMoves = 6;
/// With more, a program is large whatever its kernels, and each structure takes seconds to build.
constexpr i64 kMostValues = 1000;
/// The values of all the schedules that a large program gets for one proposal.
constexpr i64 kValuesOfAProposal = 200'000;

i64 value_count(const Schedule& schedule) {
  i64 values = 0;
  for (const Kernel& kernel : schedule.kernels) values += std::ssize(schedule.values_of(kernel));
  return values;
}

/// So many of `moves`, drawn at random, as one.
Move combined(std::span<const Move> moves, int count, Random& random) {
  Move all;
  for (int i = 0; i < count; ++i) all.merge(Move(moves[pick(random, moves.size())]));
  return all;
}

/// These reach what a large program's kernels would otherwise get from random draws.
void add_combinations(std::vector<Move>& moves, Random& random) {
  const size_t singles = moves.size();
  for (int i = 0; i < 3 * kDoubleMoves; ++i)
    moves.push_back(combined(std::span(moves).first(singles), 2 + i % 3, random));
}

Config moved(const Config& config, Move move) {
  move.insert(config.begin(), config.end());
  return move;
}

}  // namespace

Prediction predict_over_domain(const Model& model, Schedule schedule) {
  Prediction prediction = model.predict(schedule);
  const std::vector<Point> corners = inner_corners(*schedule.signature, schedule.domain);
  double sum = 0;
  for (const Point& corner : corners) {
    schedule.domain.typical = corner;
    sum += std::log(model.predict(schedule).time_us / prediction.time_us);
  }
  if (!corners.empty())
    prediction.time_us *= std::exp(kCornersShare * sum / static_cast<double>(corners.size()));
  return prediction;
}

SpaceConfigs::SpaceConfigs(Space& space, OrderConstraint order, Model model)
    : space_(space), order_(std::move(order)), model_(std::move(model)) {
  constexpr size_t kMostKernels = 6;
  const Schedule usual = space.usual().schedule;
  values_ = value_count(usual);
  is_large_ = usual.kernels.size() > kMostKernels || values_ > kMostValues;
}

void SpaceConfigs::stop_at(std::chrono::steady_clock::time_point time) {
  stop_ = time;
  builds_ = 0;
}

bool SpaceConfigs::has_stopped() const {
  return (is_large_ && builds_ * values_ > kValuesOfAProposal) ||
         std::chrono::steady_clock::now() >= stop_;
}

bool SpaceConfigs::may_restructure(std::string_view decision) const {
  return is_structural(decision) && values_ <= kMostValues;
}

std::optional<Candidate> SpaceConfigs::build(const Policy& policy) {
  ++builds_;
  return order_.build(space_, policy);
}

Proposal SpaceConfigs::propose(Candidate candidate) {
  if (predictions_.size() == kMostPredictions) predictions_.clear();
  const auto [known, fresh] = predictions_.try_emplace(fingerprint(candidate.config));
  if (fresh) known->second = predict_over_domain(model_, std::move(candidate.schedule));
  return {std::move(candidate.config), known->second};
}

std::optional<Proposal> SpaceConfigs::follow(const Policy& policy) {
  std::optional<Candidate> candidate = build(policy);
  if (!candidate) return std::nullopt;
  return propose(*std::move(candidate));
}

std::optional<Proposal> SpaceConfigs::draw(Random& random) {
  if (std::chrono::steady_clock::now() >= stop_) return std::nullopt;
  return follow([&](const Decision& decision) {
    return is_minor(decision.name) ? decision.taken : any_choice(decision, random);
  });
}

std::optional<Proposal> SpaceConfigs::draw_structure(Random& random) {
  if (has_stopped()) return std::nullopt;
  return follow([&](const Decision& decision) {
    return may_restructure(decision.name) ? any_choice(decision, random) : decision.taken;
  });
}

std::optional<Proposal> SpaceConfigs::nearest(const Config& config) {
  if (has_stopped()) return std::nullopt;
  return follow(nearest_to(config));
}

void SpaceConfigs::probe(const Config& config, const PartTimes& before,
                         std::span<const Move* const> moves, RankedMoves& ranked) {
  if (has_stopped()) return;
  Move all;
  for (const Move* move : moves) all.merge(Move(*move));
  if (const std::optional<Candidate> child = build(nearest_to(moved(config, all)))) {
    PartTimes after = predict_parts(model_, child->schedule);
    for (const Move* move : moves) {
      const auto part = before.find(part_of(move->begin()->first));
      if (part != before.end()) ranked.offer(*move, part->second - after[part->first]);
    }
  } else if (moves.size() > 1) {
    probe(config, before, moves.first(moves.size() / 2), ranked);
    probe(config, before, moves.subspan(moves.size() / 2), ranked);
  }
}

RankedMoves SpaceConfigs::rank_side_by_side(const Candidate& parent, const std::vector<Move>& moves,
                                            Random& random) {
  std::map<std::string_view, std::vector<Move>> by_kernel;
  for (const Move& move : moves) {
    if (const std::string& name = move.begin()->first; !is_structural(name))
      by_kernel[kernel_prefix(name)].push_back(move);
  }
  std::map<std::string_view, size_t> counts;
  std::map<size_t, std::vector<const Move*>> rounds;
  for (auto& [kernel, own] : by_kernel) {
    if (!is_minor(kernel)) add_combinations(own, random);
    for (const Move& move : own) rounds[counts[part_of(kernel)]++].push_back(&move);
  }
  const PartTimes before = predict_parts(model_, parent.schedule);
  RankedMoves ranked;
  for (const auto& [number, round] : rounds) probe(parent.config, before, round, ranked);
  return ranked;
}

Proposal SpaceConfigs::take_one_by_one(Proposal best, const std::vector<Move>& moves) {
  for (const Move& move : moves) {
    std::optional<Proposal> next = nearest(moved(best.config, move));
    if (next && next->prediction.time_us < best.prediction.time_us) best = *std::move(next);
  }
  return best;
}

SpaceConfigs::Children SpaceConfigs::children_of_large(const Candidate& parent,
                                                       const std::vector<Move>& moves,
                                                       Random& random) {
  const auto after = [&](const Move& move) { return moved(parent.config, move); };
  const RankedMoves ranked = rank_side_by_side(parent, moves, random);
  Children children;
  for (const Move& move : moves) {
    if (may_restructure(move.begin()->first)) children.push_back(nearest(after(move)));
  }
  // This one is built even past the limits, or the ranking would have been for nothing.
  children.push_back(follow(nearest_to(after(ranked.best()))));
  children.emplace_back(take_one_by_one(propose(parent), ranked.gaining()));
  for (size_t rank = 0; rank < kJointMoves; ++rank)
    children.push_back(nearest(after(ranked.of_rank(rank))));
  return children;
}

SpaceConfigs::Children SpaceConfigs::children_of_small(const Candidate& parent,
                                                       const std::vector<Move>& moves,
                                                       Random& random) {
  Children children;
  const auto take = [&](const Move& move) -> const std::optional<Proposal>& {
    return children.emplace_back(nearest(moved(parent.config, move)));
  };
  const double parent_us = propose(parent).prediction.time_us;
  RankedMoves ranked;
  for (const Move& move : moves) {
    const std::optional<Proposal>& child = take(move);
    if (child && !is_structural(move.begin()->first))
      ranked.offer(move, parent_us - child->prediction.time_us);
  }
  if (ranked.kernels() > 1) take(ranked.best());
  if (!separate_parts(parent.schedule).empty()) {
    for (size_t rank = 0; rank < kJointMoves; ++rank) take(ranked.of_rank(rank));
  }
  for (int i = 0; i < kDoubleMoves && !moves.empty(); ++i) take(combined(moves, 2, random));
  return children;
}

std::vector<Proposal> SpaceConfigs::neighbours(const Config& config, Random& random) {
  const std::optional<Candidate> parent = has_stopped() ? std::nullopt : build(exactly(config));
  if (!parent) return {};
  std::vector<Move> moves;
  for (const Decision& decision : parent->decisions) {
    if (!order_.decisions().contains(decision.name)) add_moves(decision, config, moves);
  }
  std::vector<Proposal> legal;
  for (std::optional<Proposal>& child : is_large_ ? children_of_large(*parent, moves, random)
                                                  : children_of_small(*parent, moves, random)) {
    if (child) legal.push_back(*std::move(child));
  }
  return legal;
}

std::optional<Proposal> SpaceConfigs::next() {
  std::optional<Proposal> proposal;
  while (path_ && !proposal) {
    std::vector<size_t>& path = *path_;
    std::vector<size_t> counts;
    proposal = follow([&](const Decision& decision) {
      counts.push_back(decision.choices.size());
      path.resize(std::max(path.size(), counts.size()));
      return decision.choices[path[counts.size() - 1]];
    });
    path.resize(counts.size());
    while (!path.empty() && ++path.back() == counts[path.size() - 1]) path.pop_back();
    if (path.empty()) path_.reset();
  }
  return proposal;
}

}  // namespace redtune
