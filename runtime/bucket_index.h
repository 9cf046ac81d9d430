// The lookup from a launch's dims to its bucket, which every launch makes.
#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <vector>

#include "ir/domain.h"

namespace redtune {

/// One dim, cut wherever a bucket begins or ends. A table indexed by a value's leading bits points
/// close to its interval, and a step or two of binary search does the rest.
class Intervals {
 public:
  Intervals(const std::vector<Bucket>& buckets, size_t dim);

  /// The lowest value of each.
  std::span<const i64> starts() const { return std::span(starts_).first(count_); }

  size_t number_of(i64 value) const {
    size_t i = guides_[std::min(key(value), last_key_)];
    // Shapes come in no order, so a branch here would often be mispredicted.
    for (size_t step = window_ / 2; step > 0; step /= 2)
      i += step & -static_cast<size_t>(starts_[i + step] <= value);
    return std::min(i, count_ - 1);
  }

 private:
  /// The exponent and leading digits of `value`. It never falls as the value grows.
  size_t key(i64 value) const {
    const auto number = static_cast<double>(std::max<i64>(value, 1));
    return (std::bit_cast<u64>(number) - std::bit_cast<u64>(1.0)) >> dropped_bits_;
  }

  std::vector<i64> starts_;            ///< Padded, since a window may reach past the last.
  std::vector<std::uint32_t> guides_;  ///< For each key, the first interval that it may fall in.
  size_t count_;
  size_t last_key_;
  size_t window_ = 1;  ///< A power of two: the most intervals that one key may fall in.
  int dropped_bits_;
};

/// Finds which of some disjoint buckets holds a point.
class BucketIndex {
 public:
  static constexpr int kNone = -1;

  BucketIndex(const std::vector<Bucket>& buckets, size_t dim_count);

  /// The bucket's number, or kNone. A bucket that was given twice has its first number.
  int find(const i64* dims) const {
    int at = root_;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): `dims` is null only if there are none.
    for (const Intervals& intervals : dims_) at = nodes_[at + intervals.number_of(*dims++)];
    return at;
  }

 private:
  /// The node that has been made for a dim and the buckets that remain there.
  using Built = std::map<std::pair<size_t, std::vector<int>>, int>;

  int build(const std::vector<Bucket>& buckets, const std::vector<int>& members, size_t dim,
            Built& built);

  std::vector<Intervals> dims_;
  /// A node has, for each interval of its dim, a node of the next dim, or at last a bucket.
  std::vector<int> nodes_;
  int root_;
};

}  // namespace redtune
