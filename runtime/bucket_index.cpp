#include "runtime/bucket_index.h"

#include <iterator>
#include <numeric>
#include <set>

namespace redtune {

Intervals::Intervals(const std::vector<Bucket>& buckets, size_t dim) {
  std::set<i64> starts = {-kMaxI64 - 1};
  for (const Bucket& bucket : buckets) {
    starts.insert(bucket[dim].low);
    if (bucket[dim].high < kMaxI64) starts.insert(bucket[dim].high + 1);
  }
  starts_.assign(starts.begin(), starts.end());
  count_ = starts_.size();

  constexpr int kDigits = std::numeric_limits<double>::digits - 1;
  constexpr int kMostKeptDigits = 10;
  dropped_bits_ = kDigits - std::min(kMostKeptDigits, static_cast<int>(std::bit_width(count_)));
  last_key_ = key(starts_.back());
  for (size_t each = 0, last = 0; each <= last_key_; ++each) {
    guides_.push_back(last);
    while (last + 1 < count_ && key(starts_[last + 1]) <= each) ++last;
    window_ = std::max(window_, std::bit_ceil(last - guides_.back() + 1));
  }
  starts_.resize(count_ + window_, kMaxI64);
}

BucketIndex::BucketIndex(const std::vector<Bucket>& buckets, size_t dim_count) {
  for (size_t dim = 0; dim < dim_count; ++dim) dims_.emplace_back(buckets, dim);
  std::vector<int> all(buckets.size());
  std::iota(all.begin(), all.end(), 0);
  Built built;
  root_ = build(buckets, all, 0, built);
}

int BucketIndex::build(const std::vector<Bucket>& buckets, const std::vector<int>& members,
                       size_t dim, Built& built) {
  if (dim == dims_.size()) return members.empty() ? kNone : members[0];
  if (const auto found = built.find({dim, members}); found != built.end()) return found->second;
  std::vector<int> targets;
  for (const i64 start : dims_[dim].starts()) {
    std::vector<int> inside;
    std::ranges::copy_if(members, std::back_inserter(inside),
                         [&](int member) { return buckets[member][dim].contains(start); });
    targets.push_back(build(buckets, inside, dim + 1, built));
  }
  nodes_.insert(nodes_.end(), targets.begin(), targets.end());
  return built[{dim, members}] = static_cast<int>(nodes_.size() - targets.size());
}

}  // namespace redtune
