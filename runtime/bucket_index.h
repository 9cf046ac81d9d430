#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <vector>

#include "ir/domain.h"

namespace redtune {

/// Finds which of some disjoint buckets holds a point. For each dim, a table indexed by the value's
/// leading bits points close to its interval, and a step or two of binary search does the rest.
class BucketIndex {
 public:
  static constexpr int kNone = -1;

  BucketIndex(const std::vector<Bucket>& buckets, size_t dim_count);

  /// The bucket's number, or kNone. A bucket that was given twice has its first number.
  int find(const i64* dims) const {
    int at = root_;
    for (size_t d = 0; d < dim_count_ && at != kNone; ++d) {
      const Level& level = levels_[nodes_[at]];
      size_t i = guides_[level.first_guide + std::min(level.key(dims[d]), level.last_key)];
      // Shapes come in no order, so a branch here would often be mispredicted.
      for (size_t step = level.window / 2; step > 0; step /= 2)
        i += step & -static_cast<size_t>(starts_[level.first_start + i + step] <= dims[d]);
      at = nodes_[at + 1 + i];
    }
    return at;
  }

 private:
  /// One way of cutting a dim into intervals. Nodes that cut alike share it.
  struct Level {
    int dropped_bits = 0;
    size_t first_guide = 0;
    size_t first_start = 0;
    size_t last_key = 0;
    size_t window = 1;  ///< A power of two: the most intervals that one key may fall in.

    /// The exponent and leading digits of `value`. It never falls as the value grows.
    size_t key(i64 value) const {
      const auto number = static_cast<double>(std::max<i64>(value, 1));
      return (std::bit_cast<u64>(number) - std::bit_cast<u64>(1.0)) >> dropped_bits;
    }
  };

  int build(const std::vector<Bucket>& buckets, const std::vector<int>& members, size_t dim);
  int level_of(std::vector<i64> starts);

  size_t dim_count_;
  std::vector<Level> levels_;
  std::vector<std::uint32_t> guides_;  ///< For each key, the first interval that it may fall in.
  std::vector<i64> starts_;
  /// Each node is a level's number, then for each interval a node of the next dim, or at last a
  /// bucket.
  std::vector<int> nodes_;
  std::map<std::vector<i64>, int> level_numbers_;
  int root_ = kNone;
};

}  // namespace redtune
