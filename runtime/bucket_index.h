#pragma once

#include <vector>

#include "ir/domain.h"

namespace redtune {

/// Finds which of some disjoint buckets holds a point, by one binary search for each dim.
class BucketIndex {
 public:
  static constexpr int kNone = -1;

  BucketIndex(const std::vector<Bucket>& buckets, size_t dim_count);

  /// The bucket's number, or kNone.
  int find(const i64* dims) const {
    int at = root_;
    for (size_t d = 0; d < dim_count_ && at != kNone; ++d) {
      const Level& level = levels_[at];
      const i64* start = &starts_[level.first];
      // Compilers make this a conditional move, so there is no branch to mispredict.
      for (size_t count = level.count; count > 1; count -= count / 2)
        start = start[count / 2] <= dims[d] ? start + count / 2 : start;
      at = targets_[start - starts_.data()];
    }
    return at;
  }

 private:
  /// A run of intervals of one dim. Each leads to a level of the next dim, or at last to a bucket.
  struct Level {
    size_t first = 0;
    size_t count = 0;
  };

  int build(const std::vector<Bucket>& buckets, const std::vector<int>& members, size_t dim);

  size_t dim_count_;
  std::vector<Level> levels_;
  std::vector<i64> starts_;
  std::vector<int> targets_;
  int root_ = kNone;
};

}  // namespace redtune
