// The GPU that schedules are made for, which need not be in this machine.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/integers.h"

namespace redtune {

/// Volta. The kernels' atomics need its memory model.
inline constexpr int kOldestArch = 70;

/// A GPU, as far as rules and estimates need to know it.
struct Target {
  std::string name;  ///< The CUDA device name.
  int arch = 0;      ///< 90 for sm_90.
  int sm_count = 0;
  int threads_per_sm = 0;
  int blocks_per_sm = 0;
  i64 shared_per_sm = 0;
  i64 shared_per_block = 0;  ///< After opting in.
  int max_cluster = 1;       ///< Blocks in the largest cluster; 1 if the GPU has no clusters.
  i64 l2_bytes = 0;
  double bandwidth_gbs = 0;  ///< Peak, as on the data sheet.
  double clock_ghz = 0;
  int warp_size = 32;
  int registers_per_sm = 65536;

  bool has_dependent_launch() const { return arch >= 90; }
  bool has_bulk_prefetch() const { return arch >= 90; }
};

/// What `--target` means: a built-in target, or a JSON file that describes one.
Target find_target(const std::string& name_or_file);

/// Refuses figures that no supported GPU has.
Target checked_target(Target target);

/// The CUDA device name that a short name or a file stands for; any other text stands for itself.
std::string device_name_of(const std::string& target);

}  // namespace redtune
