#include <fmt/ranges.h>

#include "codegen/generate.h"

namespace redtune {
namespace {

constexpr std::string_view kCpuAbi =
#include "embedded/cpu_abi.h.inc"
    ;
constexpr std::string_view kTypes =
#include "embedded/types.cuh.inc"
    ;
constexpr std::string_view kGpu =
#include "embedded/gpu.cuh.inc"
    ;
constexpr std::string_view kCpu =
#include "embedded/cpu.cuh.inc"
    ;
constexpr std::string_view kConvert =
#include "embedded/convert.cuh.inc"
    ;
constexpr std::string_view kMemory =
#include "embedded/memory.cuh.inc"
    ;
constexpr std::string_view kMath =
#include "embedded/math.cuh.inc"
    ;
constexpr std::string_view kReducers =
#include "embedded/reducers.cuh.inc"
    ;
constexpr std::string_view kBlock =
#include "embedded/block.cuh.inc"
    ;
constexpr std::string_view kStaging =
#include "embedded/staging.cuh.inc"
    ;
constexpr std::string_view kComplex =
#include "embedded/complex.cuh.inc"
    ;
constexpr std::string_view kTuples =
#include "embedded/tuples.cuh.inc"
    ;
constexpr std::string_view kCompensation =
#include "embedded/compensation.cuh.inc"
    ;
constexpr std::string_view kCluster =
#include "embedded/cluster.cuh.inc"
    ;
constexpr std::string_view kAcrossBlocks =
#include "embedded/across_blocks.cuh.inc"
    ;
constexpr std::string_view kSharedLaunch =
#include "embedded/shared_launch.cuh.inc"
    ;
constexpr std::string_view kExchange =
#include "embedded/exchange.cuh.inc"
    ;
constexpr std::string_view kScan =
#include "embedded/scan.cuh.inc"
    ;
constexpr std::string_view kHistogram =
#include "embedded/histogram.cuh.inc"
    ;
constexpr std::string_view kSorting =
#include "embedded/sorting.cuh.inc"
    ;
constexpr std::string_view kTopK =
#include "embedded/topk.cuh.inc"
    ;
constexpr std::string_view kChains =
#include "embedded/chains.cuh.inc"
    ;

std::string_view text_of(Extra extra) {
  switch (extra) {
    case Extra::Staging: return kStaging;
    case Extra::Complex: return kComplex;
    case Extra::Tuples: return kTuples;
    case Extra::Compensation: return kCompensation;
    case Extra::Cluster: return kCluster;
    case Extra::AcrossBlocks: return kAcrossBlocks;
    case Extra::SharedLaunch: return kSharedLaunch;
    case Extra::Exchange: return kExchange;
    case Extra::Scan: return kScan;
    case Extra::Histogram: return kHistogram;
    case Extra::Sorting: return kSorting;
    case Extra::TopK: return kTopK;
    case Extra::Chains: return kChains;
  }
  return "";
}

}  // namespace

std::string Generated::listing() const {
  return fmt::format("namespace rt {{\n\nusing Index = {};\n\n{}\n}}  // namespace rt\n",
                     index_type, fmt::join(kernels, "\n"));
}

std::string Generated::source(Platform platform, size_t kernel) const {
  Generated alone{{}, index_type, {kernels.at(kernel)}, extras};
  alone.plan.launches = {plan.launches.at(kernel)};
  return alone.source(platform);
}

std::string Generated::source(Platform platform) const {
  const bool cpu = platform == Platform::Cpu;
  std::string text(cpu ? kCpuAbi : "");
  for (const std::string_view part :
       {kTypes, cpu ? kCpu : kGpu, kConvert, kMemory, kMath, kReducers, kBlock})
    text += part;
  for (const Extra extra : extras) text += text_of(extra);
  text += listing();
  if (cpu) {
    for (const Launch& launch : plan.launches) text += "CPU_ENTRY(" + launch.kernel + ")\n";
  }
  return text;
}

}  // namespace redtune
