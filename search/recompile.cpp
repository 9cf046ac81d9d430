#include "search/recompile.h"

#include <algorithm>

#include "frontend/job.h"
#include "frontend/names.h"

namespace redtune {
namespace {

/// The entry's schedule. Throws a Refusal if its config is not legal.
Candidate candidate_of(const Workload& workload, const Target& target, const Entry& entry,
                       const Warn& warn) {
  const Policy follow = exactly(entry.config);
  std::vector<std::string> asked;
  Candidate candidate = Space(workload, target, entry.domain).build([&](const Decision& decision) {
    asked.push_back(decision.name);
    return follow(decision);
  });
  const std::string domain = entry.domain.describe(workload.signature);
  for (const auto& [name, choice] : entry.config) {
    if (std::ranges::count(asked, name) > 0) continue;
    warn(fmt::format("\"{}\"{}: \"{}\" is no decision of this schedule, and is ignored{}",
                     workload.name, domain.empty() ? "" : " (" + domain + ")", name,
                     suggestion(name, asked)));
  }
  return candidate;
}

}  // namespace

Config config_to_follow(const Workload& workload, const Table& table, const Entry& entry) {
  if (!table.toolchain.redtune.starts_with("1.0.")) return entry.config;
  Space space(workload, table.target, entry.domain);
  if (space.try_build(exactly(entry.config))) return entry.config;
  const std::optional<Candidate> nearest = space.try_build(nearest_to(entry.config));
  return nearest ? nearest->config : space.usual().config;
}

Table compile_table(Table table, CompilePool& compilers, const Warn& warn) {
  const Workload workload = parse_workload(table.workload, table.definition);
  std::vector<Entry> entries = std::exchange(table.entries, {});
  Builder builder(compilers, table.target.arch, table.workload);
  std::vector<Build> builds;
  std::string order;
  std::vector<Entry> kept;
  for (Entry& entry : entries) {
    if (Config config = config_to_follow(workload, table, entry); config != entry.config) {
      warn(fmt::format(
          "\"{}\" cannot use {} any more, and takes the nearest schedule; tune it again",
          table.workload, to_string(std::exchange(entry.config, std::move(config)))));
    }
    try {
      const Candidate candidate = candidate_of(workload, table.target, entry, warn);
      if (builds.empty()) order = summation_order(candidate);
      if (workload.signature.is_invariant() && summation_order(candidate) != order)
        throw Refusal("it sums in another order than the first entry, which breaks invariant_over");
      builder.compile(builds.emplace_back(builder.generate(candidate)));
      kept.push_back(entry);
    } catch (const Refusal& refusal) {
      const std::string why = fmt::format("\"{}\" cannot use {}: {}", table.workload,
                                          to_string(entry.config), refusal.what());
      if (!entry.domain.misaligned) throw InputError("{}", why);
      warn(why + "; misaligned pointers take the general kernel");
    }
  }
  table.cubins.clear();
  table.arithmetic = kArithmeticVersion;

  for (size_t i = 0; i < kept.size(); ++i) builder.add_to(table, kept[i], builds[i]);
  return table;
}

}  // namespace redtune
