#include "search/builder.h"

#include "device/compilers.h"
#include "frontend/job.h"
#include "ir/hash.h"

namespace redtune {

Toolchain current_toolchain(Basis basis) {
  return {REDTUNE_VERSION, nvrtc_version(), basis == Basis::Measured ? driver_version() : ""};
}

Builder::Builder(CompilePool& compilers, int arch)
    : compilers_(compilers),
      arch_(arch),
      compiler_(compilers.backend() == Backend::Gpu
                    ? fmt::format("{} sm_{}", nvrtc_identity(), arch)
                    : "host") {}

Build Builder::generate(const Candidate& candidate) const {
  Generated code = redtune::generate(candidate.schedule);
  std::string source = stable_hash(compiler_ + code.source(platform_of(compilers_.backend())));
  return {candidate.schedule.domain, candidate.config, std::move(code), std::move(source)};
}

std::shared_future<Compiled> Builder::compile(const Build& build) {
  const std::scoped_lock lock(mutex_);
  std::shared_future<Compiled>& binary = binaries_[build.source];
  if (!binary.valid())
    binary = compilers_.submit(build.code.source(platform_of(compilers_.backend())), arch_);
  return binary;
}

void Builder::forget(const Build& build) {
  const std::scoped_lock lock(mutex_);
  binaries_.erase(build.source);
}

void Builder::add_to(Table& table, Entry entry, const Build& build) {
  const Compiled compiled = compile(build).get();
  if (compiled.binary.empty())
    throw WorkError("{} does not compile: {}", to_string(build.config), compiled.log);
  entry.plan = build.code.plan;
  entry.cubin = stable_hash(compiled.binary);
  table.cubins[entry.cubin] = compiled.binary;
  table.entries.push_back(std::move(entry));
}

Table compile_table(Table table, CompilePool& compilers) {
  const Workload workload = parse_workload(table.workload, table.definition);
  const std::vector<Entry> entries = std::exchange(table.entries, {});
  Builder builder(compilers, table.target.arch);
  std::vector<Build> builds;
  std::string order;
  for (const Entry& entry : entries) {
    try {
      const Candidate candidate =
          Space(workload, table.target, entry.domain).build(exactly(entry.config));
      if (builds.empty()) order = summation_order(candidate);
      if (workload.signature.is_invariant() && summation_order(candidate) != order)
        throw Refusal("it sums in another order than the first entry, which breaks invariant_over");
      builder.compile(builds.emplace_back(builder.generate(candidate)));
    } catch (const Refusal& refusal) {
      throw InputError("\"{}\" cannot use {}: {}", table.workload, to_string(entry.config),
                       refusal.what());
    }
  }
  table.cubins.clear();

  for (size_t i = 0; i < entries.size(); ++i) builder.add_to(table, entries[i], builds[i]);
  return table;
}

}  // namespace redtune
