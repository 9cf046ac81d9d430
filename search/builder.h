// Turns candidates into source and binaries.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "codegen/generate.h"
#include "ir/stored/table.h"
#include "measure/compile/compile_pool.h"
#include "rules/space.h"

namespace redtune {

/// A candidate as code.
struct Build {
  Domain domain;
  Config config;
  Generated code;
  std::string source;  ///< The hash of its source, compiler and flags.
};

/// The versions of redtune, NVRTC and, for measured times, the driver that this process uses.
Toolchain current_toolchain(Basis basis);
/// The same with blanks for what this machine lacks. One that only serves has no NVRTC.
Toolchain known_toolchain(Basis basis);

inline Platform platform_of(Backend backend) {
  return backend == Backend::Gpu ? Platform::Gpu : Platform::Cpu;
}

/// The binaries of one build, in the order of its launches.
using Compiling = std::vector<std::shared_future<Compiled>>;

/// Generates and compiles candidates for one target, each distinct source once. Threads may share
/// it.
class Builder {
 public:
  Builder(CompilePool& compilers, int arch, std::string workload = "");

  Build generate(const Candidate& candidate) const;
  /// Starts compiling, unless that source has been asked for already.
  std::shared_future<Compiled> compile(const Build& build);
  /// The same for each kernel by itself. Many candidates differ in only one of theirs.
  Compiling compile_apart(const Build& build);
  /// Frees the build's binaries. Asking for them again compiles them again.
  void forget(const Build& build);
  /// Gives `entry` the build's plan and cubin, and appends it. Throws if it does not compile.
  void add_to(Table& table, Entry entry, const Build& build);

 private:
  std::string hash_of(const std::string& source) const;
  std::shared_future<Compiled> compile(std::string source);

  CompilePool& compilers_;
  int arch_;
  std::string workload_;  ///< What the kernels are named after.
  Platform platform_;
  std::string compiler_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<Compiled>> binaries_;
};

}  // namespace redtune
