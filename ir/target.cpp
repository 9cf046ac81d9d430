#include "ir/target.h"

#include <array>
#include <filesystem>

#include "ir/stored/json.h"
#include "support/error.h"
#include "support/file.h"

namespace redtune {

namespace {

/// By its short name (`h100`) or its CUDA device name.
std::optional<Target> builtin_target(std::string_view name) {
  constexpr i64 kKiB = 1 << 10;
  constexpr i64 kMiB = 1 << 20;
  const std::array<std::pair<std::string_view, Target>, 6> targets = {{
      {"t4", {"Tesla T4", 75, 40, 1024, 16, 64 * kKiB, 64 * kKiB, 1, 4 * kMiB, 320, 1.59}},
      {"a100",
       {"NVIDIA A100-SXM4-80GB", 80, 108, 2048, 32, 164 * kKiB, 163 * kKiB, 1, 40 * kMiB, 2039,
        1.41}},
      {"l4", {"NVIDIA L4", 89, 58, 1536, 24, 100 * kKiB, 99 * kKiB, 1, 48 * kMiB, 300, 2.04}},
      {"h100",
       {"NVIDIA H100 80GB HBM3", 90, 132, 2048, 32, 228 * kKiB, 227 * kKiB, 16, 50 * kMiB, 3352,
        1.98}},
      {"h200",
       {"NVIDIA H200", 90, 132, 2048, 32, 228 * kKiB, 227 * kKiB, 16, 60 * kMiB, 4800, 1.98}},
      {"b200",
       {"NVIDIA B200", 100, 148, 2048, 32, 228 * kKiB, 227 * kKiB, 16, 126 * kMiB, 7700, 1.96}},
  }};
  for (const auto& [short_name, target] : targets) {
    if (name == short_name || name == target.name) return target;
  }
  return std::nullopt;
}

}  // namespace

Target find_target(const std::string& name_or_file) {
  if (std::optional<Target> target = builtin_target(name_or_file)) return *target;
  if (!std::filesystem::is_regular_file(name_or_file)) {
    throw InputError(
        "unknown target \"{}\": give h100, h200, a100, l4, t4, b200 or a file that describes a GPU",
        name_or_file);
  }
  try {
    return checked_target(parse_json(read_file(name_or_file)).get<Target>());
  } catch (const std::exception& error) {
    throw InputError("{} does not describe a GPU: {}", name_or_file, error.what());
  }
}

Target checked_target(Target target) {
  if (target.warp_size != 32) throw InputError("only a warp_size of 32 is supported");
  if (target.arch < kOldestArch) throw InputError("arch must be {} or later", kOldestArch);
  if (std::min({target.sm_count, target.threads_per_sm, target.blocks_per_sm, target.max_cluster,
                target.registers_per_sm}) < 1 ||
      std::min({target.shared_per_sm, target.shared_per_block, target.l2_bytes}) < 1 ||
      std::min(target.bandwidth_gbs, target.clock_ghz) <= 0) {
    throw InputError("every figure of a GPU must be positive");
  }
  if (std::max({target.sm_count, target.threads_per_sm, target.blocks_per_sm}) > 1 << 16 ||
      std::max({target.shared_per_sm, target.shared_per_block, target.l2_bytes}) > i64{1} << 40)
    throw InputError(
        "a GPU may have at most 2^16 SMs, threads or blocks an SM, and 2^40 bytes of any cache");
  if (target.max_cluster > (target.arch < 90 ? 1 : 16))
    throw InputError("clusters need arch 90 or later, and have at most 16 blocks");
  return target;
}

std::string device_name_of(const std::string& target) {
  const bool known = builtin_target(target) || std::filesystem::is_regular_file(target);
  return known ? find_target(target).name : target;
}

}  // namespace redtune
