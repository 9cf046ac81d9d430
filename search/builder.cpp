#include "search/builder.h"

#include "device/compilers.h"
#include "support/hash.h"

namespace redtune {

Toolchain current_toolchain(Basis basis) {
  return {REDTUNE_VERSION, nvrtc_version(), basis == Basis::Measured ? driver_version() : ""};
}

Toolchain known_toolchain(Basis basis) {
  const auto or_blank = [](auto version) {
    try {
      return version();
    } catch (const WorkError&) {
      return std::string();
    }
  };
  return {REDTUNE_VERSION, or_blank(nvrtc_version),
          basis == Basis::Measured ? or_blank(driver_version) : ""};
}

Builder::Builder(CompilePool& compilers, int arch, std::string workload)
    : compilers_(compilers),
      arch_(arch),
      workload_(std::move(workload)),
      platform_(platform_of(compilers.backend())),
      compiler_(compilers.backend() == Backend::Gpu
                    ? fmt::format("{} sm_{}", nvrtc_identity(), arch)
                    : "host") {}

std::string Builder::hash_of(const std::string& source) const {
  return stable_hash(compiler_ + source);
}

Build Builder::generate(const Candidate& candidate) const {
  Generated code = redtune::generate(candidate.schedule);
  std::string source = hash_of(code.source(platform_));
  code.name_after(workload_);  // After the hash, so that a renamed workload keeps its trials.
  return {candidate.schedule.domain, candidate.config, std::move(code), std::move(source)};
}

std::shared_future<Compiled> Builder::compile(std::string source) {
  const std::string hash = hash_of(source);
  const std::scoped_lock lock(mutex_);
  std::shared_future<Compiled>& binary = binaries_[hash];
  if (!binary.valid()) binary = compilers_.submit(std::move(source), arch_);
  return binary;
}

std::shared_future<Compiled> Builder::compile(const Build& build) {
  return compile(build.code.source(platform_));
}

Compiling Builder::compile_apart(const Build& build) {
  Compiling kernels;
  for (size_t k = 0; k < build.code.kernels.size(); ++k)
    kernels.push_back(compile(build.code.source(platform_, k)));
  return kernels;
}

void Builder::forget(const Build& build) {
  const std::scoped_lock lock(mutex_);
  binaries_.erase(hash_of(build.code.source(platform_)));
  for (size_t k = 0; k < build.code.kernels.size(); ++k)
    binaries_.erase(hash_of(build.code.source(platform_, k)));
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

}  // namespace redtune
