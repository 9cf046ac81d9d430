// The tile tables that PaddlePaddle's CINN reads.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "support/integers.h"

namespace redtune {

struct CinnAxis {
  char letter = 'S';  ///< S if it is kept, R if it is reduced.
  Range bounds;
  bool dynamic = false;
};

struct CinnEntry {
  std::string workload;
  std::string device;
  std::vector<CinnAxis> axes;  ///< In memory order.
  i64 warp_num = 1;
  i64 tree_reduce_num = 1;
  i64 spatial_inner_num = 1;
};

/// Each file's text by its path under the root. Throws InputError if two workloads claim the same
/// shape. Where one workload's entries overlap, CINN takes the first.
std::map<std::filesystem::path, std::string> encode_cinn_files(
    const std::vector<CinnEntry>& entries);

}  // namespace redtune
