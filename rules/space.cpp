#include "rules/space.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/schedule/step_text.h"

namespace redtune {
namespace {

struct ProgramRule {
  std::string_view name;
  void (*apply)(Schedule&, Chooser&);
};

struct KernelRule {
  std::string_view name;
  void (*apply)(Schedule&, size_t, Chooser&);
};

constexpr std::array<ProgramRule, 13> kProgramRules = {{
    {"PinStrides", pin_strides},
    {"AutoInline", auto_inline},
    {"SplitAxes", split_axes},
    {"UnrollShortAxes", unroll_short_axes},
    {"SpreadInRuns", spread_in_runs},
    {"MergeReductions", merge_reductions},
    {"WeighRunningMaximum", weigh_running_maximum},
    {"TopByChunks", top_by_chunks},
    {"CountByChunks", count_by_chunks},
    {"UnrollInPlace", unroll_in_place},
    {"ProtectInPlace", protect_in_place},
    {"CutRuns", cut_runs},
    {"AlignIterSpace", align_iter_space},
}};
constexpr std::array<KernelRule, 20> kKernelRules = {{
    {"DeferInnerAxis", defer_inner_axis},
    {"CrossAxes", cross_axes},
    {"StripMine", strip_mine},
    {"FollowRows", follow_rows},
    {"Vectorize", vectorize},
    {"VectorizeAcross", vectorize_across},
    {"ReductionFactoring", reduction_factoring},
    {"AutoBind", auto_bind},
    {"SizeList", size_list},
    {"FlatTile", flat_tile},
    {"ScanCluster", scan_cluster},
    {"LookBack", look_back},
    {"GridSplit", grid_split},
    {"CacheRow", cache_row},
    {"CrossTile", cross_tile},
    {"SkipMasked", skip_masked},
    {"ReadAhead", read_ahead},
    {"Compensate", compensate},
    {"CheckResources", check_resources},
    {"ShareLaunch", share_launch},
}};

/// Those that change no bit of a sum whose order is prescribed.
constexpr std::array<KernelRule, 5> kOrderedKernelRules = {{
    {"Vectorize", vectorize},
    {"BindChains", bind_chains},
    {"AutoBind", auto_bind},
    {"FlatTile", flat_tile},
    {"CheckResources", check_resources},
}};

std::span<const ProgramRule> program_rules_for(const Schedule& schedule) {
  return std::span(kProgramRules)
      .first(schedule.signature->is_ordered() ? 0 : kProgramRules.size());
}

std::span<const KernelRule> rules_for(const Kernel& kernel) {
  return kernel.order ? std::span<const KernelRule>(kOrderedKernelRules) : kKernelRules;
}

using AfterRule = std::function<void(std::string_view, std::span<const Kernel>)>;

void tile_kernels(Schedule& schedule, Chooser& choose, const AfterRule& after) {
  for (size_t k = 0; k < schedule.kernels.size(); ++k) {
    const std::string name = schedule.kernels[k].name;
    choose.enter(name);
    for (const KernelRule& rule : rules_for(schedule.kernels[k])) {
      const size_t before = schedule.kernels.size();
      rule.apply(schedule, k, choose);
      after(rule.name,
            std::span(schedule.kernels).subspan(k, 1 + schedule.kernels.size() - before));
      while (schedule.kernels[k].name != name) ++k;  // A kernel put before it comes tiled.
    }
  }
}

Candidate finish(Schedule schedule, std::vector<Decision> decisions) {
  verify(schedule, schedule.kernels.size());
  Config config;
  for (const Decision& decision : decisions) config[decision.name] = decision.taken;
  return {std::move(schedule), std::move(config), std::move(decisions)};
}

}  // namespace

Space::Space(const Workload& workload, const Target& target, Domain domain)
    : workload_(workload), lowered_(lower(workload, target, std::move(domain))) {}

Candidate Space::build(const Policy& policy) {
  // A random policy may answer differently when asked again, so its first answer is kept.
  Config answers;
  const Policy steady = [&](const Decision& decision) {
    const auto found = answers.find(decision.name);
    return found != answers.end() ? found->second : answers[decision.name] = policy(decision);
  };
  const auto agrees = [&](const Structure& structure) {
    return std::ranges::all_of(structure.offered,
                               [&](const auto& pair) { return steady(pair.first) == pair.second; });
  };
  auto structure = std::ranges::find_if(structures_, agrees);
  if (structure == structures_.end())
    structure = structures_.insert(structure, build_structure(steady));

  Schedule schedule = structure->schedule;
  Chooser choose(policy);
  tile_kernels(schedule, choose, [](auto...) {});
  std::vector<Decision> decisions = structure->decisions;
  decisions.insert(decisions.end(), choose.decisions().begin(), choose.decisions().end());
  return finish(std::move(schedule), std::move(decisions));
}

Space::Structure Space::build_structure(const Policy& policy) const {
  Structure structure{.schedule = lowered_};
  Chooser choose([&](const Decision& decision) {
    return structure.offered.emplace_back(decision, policy(decision)).second;
  });
  for (const ProgramRule& rule : program_rules_for(lowered_))
    rule.apply(structure.schedule, choose);
  structure.decisions = choose.decisions();
  return structure;
}

std::optional<Candidate> Space::try_build(const Policy& policy) {
  try {
    return build(policy);
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

Candidate Space::trace(const Policy& policy, const Observer& observer) const {
  Schedule schedule = lowered_;
  Chooser choose(policy);
  size_t seen = 0;
  const AfterRule after = [&](std::string_view rule, std::span<const Kernel> kernels) {
    observer(
        {rule, schedule, kernels,
         std::span(choose.decisions()).subspan(std::exchange(seen, choose.decisions().size()))});
  };
  const auto apply = [&](const ProgramRule& rule) {
    rule.apply(schedule, choose);
    verify(schedule, 0);
    after(rule.name, schedule.kernels);
  };
  after("Lower", schedule.kernels);
  for (const ProgramRule& rule : program_rules_for(lowered_)) apply(rule);
  tile_kernels(schedule, choose, after);
  return finish(std::move(schedule), choose.decisions());
}

Candidate Space::usual() {
  for (const auto policy : {preferring, exactly}) {
    for (const Config& config : {Config{}, Config{{"fuse", "rows"}}, Config{{"fuse", "statistics"}},
                                 Config{{"fuse", "epilogues"}}}) {
      if (std::optional<Candidate> candidate = try_build(policy(config)))
        return *std::move(candidate);
    }
  }
  return build([](const Decision& decision) { return decision.choices.front(); });
}

Candidate Space::sample(Random& random) {
  constexpr int kAttempts = 200;
  const Policy at_random = [&](const Decision& decision) { return any_choice(decision, random); };
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (std::optional<Candidate> candidate = try_build(at_random)) return *std::move(candidate);
  }
  return usual();
}

std::string summation_order(const Candidate& candidate) {
  std::string order;
  for (const std::string_view name : kStructuralDecisions) {
    const auto found = candidate.config.find(name);
    if (found != candidate.config.end() && found->second != Choice("no"))
      order += fmt::format("{}={} ", name, to_string(found->second));
  }
  for (const Kernel& kernel : candidate.schedule.kernels) {
    const std::string own = summation_order(lower_kernel(candidate.schedule, kernel));
    const auto crossed = candidate.config.find(decision_name(kernel.name, "cross_axes"));
    const bool permuted =
        !own.empty() && crossed != candidate.config.end() && crossed->second == Choice("yes");
    order += own + (permuted ? "crossed" : "");
  }
  return order;
}

}  // namespace redtune
