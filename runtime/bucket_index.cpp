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
  const auto node = static_cast<int>(nodes_.size());
  nodes_.push_back(level_of({starts.begin(), starts.end()}));
  targets.resize(targets.size() + levels_[nodes_.back()].window - 1, int{targets.back()});
  nodes_.insert(nodes_.end(), targets.begin(), targets.end());
  return node;
}

int BucketIndex::level_of(std::vector<i64> starts) {
  const auto [known, fresh] = level_numbers_.try_emplace(starts, levels_.size());
  if (!fresh) return known->second;

  constexpr int kDigits = std::numeric_limits<double>::digits - 1;
  const int kept_digits = std::min(9, static_cast<int>(std::bit_width(starts.size())) - 1);
  Level& level = levels_.emplace_back(Level{kDigits - kept_digits, guides_.size(), starts_.size()});
  level.last_key = level.key(starts.back());
  for (size_t key = 0, last = 0; key <= level.last_key; ++key) {
    const size_t first = last;
    while (last + 1 < starts.size() && level.key(starts[last + 1]) <= key) ++last;
    guides_.push_back(first);
    level.window = std::max(level.window, std::bit_ceil(last - first + 1));
  }
  // A window may reach past the last interval, which is therefore repeated.
  starts.resize(starts.size() + level.window - 1, i64{starts.back()});
  starts_.insert(starts_.end(), starts.begin(), starts.end());
  return known->second;
}

}  // namespace redtune
