#pragma once

#include <array>
#include <random>

#include "rules/rules.h"

namespace redtune {

using Random = std::mt19937_64;

/// A number below `count`, the same with every standard library.
inline size_t pick(Random& random, size_t count) { return random() % count; }

inline Choice any_choice(const Decision& decision, Random& random) {
  return decision.choices[pick(random, decision.choices.size())];
}

/// One point of a search space.
struct Candidate {
  Schedule schedule;
  Config config;                    ///< Every decision taken; it rebuilds exactly this schedule.
  std::vector<Decision> decisions;  ///< With the choices that were on offer.
};

/// The schedules that the rules span for one workload, target and domain. The workload and the
/// target must outlive it and its candidates. It caches, so each thread needs its own.
class Space {
 public:
  /// What one rule did.
  struct Change {
    std::string_view rule;
    const Schedule& schedule;
    std::span<const Kernel> kernels;  ///< Those that it may have touched.
    std::span<const Decision> decisions;
  };
  using Observer = std::function<void(const Change&)>;

  Space(const Workload& workload, const Target& target, Domain domain);

  const Workload& workload() const { return workload_; }
  const Target& target() const { return *lowered_.target; }
  const Domain& domain() const { return lowered_.domain; }

  /// Throws a Refusal if the policy's answers are not legal together.
  Candidate build(const Policy& policy);
  std::optional<Candidate> try_build(const Policy& policy);
  /// Like `build`, but runs every rule afresh, for `observer` to see.
  Candidate trace(const Policy& policy, const Observer& observer) const;

  /// The rules' own picks, or something plainer where those are refused. There is always one.
  Candidate usual();
  /// A legal schedule drawn from the whole space.
  Candidate sample(Random& random);

 private:
  /// The result of the rules for the whole program, which few decisions affect.
  struct Structure {
    Schedule schedule;
    std::vector<std::pair<Decision, Choice>> offered = {};  ///< Each question, and its answer.
    std::vector<Decision> decisions = {};
  };

  Structure build_structure(const Policy& policy) const;

  const Workload& workload_;
  Schedule lowered_;
  std::vector<Structure> structures_;
};

/// The decisions about the whole program that bear on how results are rounded, or on which
/// kernels there are, since the orders of those are compared in turn.
inline constexpr std::array<std::string_view, 16> kStructuralDecisions = {
    "materialise",     "split_axes",      "unroll_short",    "fuse",
    "running_max",     "running_weights", "gather_rows",     "spread_runs",
    "top_chunks",      "chunk_num",       "cut_runs",        "piece_num",
    "unroll_in_place", "count_chunks",    "count_chunk_num", "distant_epilogues"};

/// Equal for two schedules of a workload only if they round every result alike.
std::string summation_order(const Candidate& candidate);

}  // namespace redtune
