#include "database/cinn_files.h"

#include <algorithm>

#include "ir/domain.h"
#include "ir/stored/json.h"
#include "support/error.h"

namespace redtune {
namespace {

std::filesystem::path path_of(const CinnEntry& entry) {
  std::string device = "NVGPU_" + entry.device;
  // Slashes too, so that no name leads out of the root.
  std::ranges::replace_if(
      device, [](char c) { return c == ' ' || c == '-' || c == '/' || c == 0; }, '_');
  std::string folder;
  std::string file;
  for (const CinnAxis& axis : entry.axes) {
    folder += fmt::format("{}_", axis.letter);
    file += fmt::format("{}{}{}", file.empty() ? "" : "_", axis.letter,
                        axis.dynamic ? "dynamic" : "static");
  }
  return std::filesystem::path(device) / (folder + "EREBE") / (file + ".json");
}

Bucket bucket_of(const CinnEntry& entry) {
  Bucket bucket;
  for (const CinnAxis& axis : entry.axes)
    bucket.push_back({std::clamp<i64>(axis.bounds.low, 1, kMaxI32),
                      std::clamp<i64>(axis.bounds.high, 1, kMaxI32)});
  return bucket;
}

Json line_of(const CinnEntry& entry) {
  Json dimensions = Json::array();
  for (const Range& bounds : bucket_of(entry)) {
    const CinnAxis& axis = entry.axes[dimensions.size()];
    dimensions.push_back({{"lowerBound", bounds.low},
                          {"upperBound", bounds.high},
                          {"iterType", std::string(1, axis.letter)}});
    if (axis.dynamic) dimensions.back()["isDynamic"] = true;
  }
  return {{"bucketInfo", {{"dimension", dimensions}}},
          {"tileConfig",
           {{"warpNum", std::to_string(entry.warp_num)},
            {"treeReduceNum", std::to_string(entry.tree_reduce_num)},
            {"spatialInnerNum", std::to_string(entry.spatial_inner_num)}}}};
}

}  // namespace

std::map<std::filesystem::path, std::string> encode_cinn_files(
    const std::vector<CinnEntry>& entries) {
  std::map<std::filesystem::path, std::string> files;
  std::map<std::filesystem::path, std::vector<const CinnEntry*>> claims;
  for (const CinnEntry& entry : entries) {
    const std::filesystem::path path = path_of(entry);
    for (const CinnEntry* earlier : claims[path]) {
      if (earlier->workload == entry.workload || !overlap(bucket_of(*earlier), bucket_of(entry)))
        continue;
      throw InputError(
          "\"{}\" and \"{}\" claim the same bucket of {}, since CINN's tables know no types or "
          "operators; pick one with --only",
          earlier->workload, entry.workload, path.string());
    }
    claims[path].push_back(&entry);
    files[path] += line_of(entry).dump() + "\n";
  }
  return files;
}

}  // namespace redtune
