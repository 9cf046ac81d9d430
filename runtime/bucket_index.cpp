#include "runtime/bucket_index.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace redtune {

BucketIndex::BucketIndex(const std::vector<Bucket>& buckets, size_t dim_count)
    : dim_count_(dim_count) {
  std::vector<int> all(buckets.size());
  std::iota(all.begin(), all.end(), 0);
  root_ = build(buckets, all, 0);
}

int BucketIndex::build(const std::vector<Bucket>& buckets, const std::vector<int>& members,
                       size_t dim) {
  if (members.empty()) return kNone;
  if (dim == dim_count_) return members[0];
  std::set<i64> starts = {-kMaxI64 - 1};
  for (const int member : members) {
    const Range range = buckets[member][dim];
    starts.insert(range.low);
    if (range.high < kMaxI64) starts.insert(range.high + 1);
  }
  std::vector<int> targets;
  for (const i64 start : starts) {
    std::vector<int> inside;
    std::ranges::copy_if(members, std::back_inserter(inside),
                         [&](int member) { return buckets[member][dim].contains(start); });
    targets.push_back(build(buckets, inside, dim + 1));
  }
  levels_.push_back({starts_.size(), starts.size()});
  starts_.insert(starts_.end(), starts.begin(), starts.end());
  targets_.insert(targets_.end(), targets.begin(), targets.end());
  return static_cast<int>(levels_.size()) - 1;
}

}  // namespace redtune
