#include "search/buckets/grid.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "ir/schedule/schedule.h"

namespace redtune {
namespace {

/// Past this size only bandwidth counts, so a smaller point of the same cell is quicker to time.
constexpr i64 kSaturatingBytes = 128 << 20;
constexpr double kHotShare = 0.05;
constexpr size_t kMostCells = 1 << 14;

/// What the dims must be multiples of for the large tensors' rows to be whole vectors.
std::vector<i64> aligning_multiples(const Signature& signature) {
  const Domain tuned = Domain::tuned(signature);
  const auto bytes = [&](const Argument& argument) {
    return tuned.highest(product(argument.shape));
  };
  std::vector<i64> multiples = tuned.multiples;
  i64 largest = 0;
  for (const Argument& argument : signature.arguments) largest = std::max(largest, bytes(argument));
  for (const Argument& argument : signature.arguments) {
    if (bytes(argument) < largest / 4) continue;
    const i64 vector = std::max(1, kVectorBytes / size_of(argument.type));
    for (size_t axis = argument.shape.size(); axis-- > 0;) {
      const Expr& length =
          argument.strides[axis] == 1 ? argument.shape[axis] : argument.strides[axis];
      if (known_divisor(length, multiples) % vector == 0) continue;
      for_each_atom(length, [&](const Atom& atom) {
        if (atom.kind == Atom::Kind::Dim) multiples[atom.id] = std::lcm(multiples[atom.id], vector);
      });
    }
  }
  return multiples;
}

/// Each ends on a power of 2^`octaves`, since tiles that are powers of two then fit its top.
std::vector<Range> intervals(const Dim& dim, const std::vector<i64>& hot, int octaves) {
  std::set<i64> ends = {dim.range.high};
  for (int bits = 0; bits < 62 && octaves < 62; bits += octaves) {
    if ((i64{1} << bits) >= std::max(dim.range.low + dim.range.low / 2, dim.multiple_of))
      ends.insert(i64{1} << bits);
  }
  for (const i64 value : hot) ends.insert({value - 1, value});
  std::vector<Range> ranges;
  for (const i64 end : ends) {
    if (dim.range.contains(end))
      ranges.push_back({ranges.empty() ? dim.range.low : ranges.back().high + 1, end});
  }
  return ranges;
}

/// The multiple in `range` that lies about `share` of the way up, on a logarithmic scale.
std::optional<i64> part_way(Range range, i64 multiple, double share) {
  const double low = std::max(1.0, static_cast<double>(range.low));
  const i64 exact =
      std::clamp<i64>(std::llround(low * std::pow(static_cast<double>(range.high) / low, share)),
                      range.low, range.high);
  for (const i64 rounded : {round_up(exact, multiple), exact / multiple * multiple}) {
    if (range.contains(rounded)) return rounded;
  }
  return std::nullopt;
}

bool is_runnable(const Signature& signature, const Point& point, i64 most_bytes) {
  return signature.bytes_at(point) <= most_bytes && signature.broken_at(point) == nullptr;
}

class GridMaker {
 public:
  GridMaker(const Signature& signature, const ShapeWeights& shapes, i64 most_bytes)
      : signature_(signature),
        shapes_(shapes),
        most_bytes_(most_bytes),
        plain_(Domain::tuned(signature).multiples),
        aligned_(aligning_multiples(signature)) {
    for (const auto& [point, count] : shapes) launches_ += count;
    for (size_t d = 0; d < signature.dims.size(); ++d) {
      std::vector<i64>& hot = grid_.hot.emplace_back(signature.dims[d].hot);
      for (const auto& [point, count] : shapes) {
        if (count >= kHotShare * launches_) hot.push_back(point[d]);
      }
      grid_.shapes_rows.push_back(aligned_[d] != plain_[d]);
    }
  }

  BucketGrid make(i64 most_timed) {
    std::vector<int> octaves(signature_.dims.size(), 1);
    while (true) {
      const std::optional<size_t> finest = cut(octaves);
      i64 timed = 0;
      for (const Cell& cell : grid_.cells)
        timed += std::ranges::count_if(
            cell.variants, [](const auto& variant) { return variant && variant->timed; });
      if (!grid_.cells.empty() && (timed <= most_timed || !finest)) return grid_;
      if (!finest) throw InputError("the hot values make more than {} buckets", kMostCells);
      ++octaves[*finest];
    }
  }

 private:
  /// Makes the cells, unless they are too many, and returns the dim to cut more coarsely next.
  std::optional<size_t> cut(const std::vector<int>& octaves) {
    std::vector<Bucket> buckets = {{}};
    std::optional<size_t> finest;
    size_t most = 0;
    for (size_t d = 0; d < octaves.size(); ++d) {
      const std::vector<Range> ranges = intervals(signature_.dims[d], grid_.hot[d], octaves[d]);
      // A row's length bears on its schedule more than the number of rows does.
      const size_t weight = ranges.size() * (grid_.shapes_rows[d] ? 1 : 3);
      if (octaves[d] < 62 && weight > most) std::tie(most, finest) = std::pair(weight, d);
      if (buckets.size() * ranges.size() > kMostCells) buckets.clear();
      for (const Bucket& bucket : std::exchange(buckets, {})) {
        for (const Range& range : ranges) buckets.emplace_back(bucket).push_back(range);
      }
    }
    grid_.cells.clear();
    for (const Bucket& bucket : buckets) grid_.cells.push_back(cell(bucket));
    return finest;
  }

  Cell cell(const Bucket& bucket) const {
    Cell cell{bucket, {}};
    Domain aligned{bucket, aligned_, false, {}};
    Domain plain{bucket, plain_, false, {}};
    bool any_aligned = true;
    bool all_aligned = true;
    for (size_t d = 0; d < bucket.size(); ++d) {
      const i64 first = round_up(bucket[d].low, plain_[d]);
      any_aligned &= part_way(bucket[d], aligned_[d], 0).has_value();
      all_aligned &= aligned_[d] == plain_[d] ||
                     (first % aligned_[d] == 0 && first + plain_[d] > bucket[d].high);
      if (std::ranges::count(grid_.hot[d], bucket[d].low) == 0 || bucket[d].low == 0) continue;
      for (Domain* domain : {&aligned, &plain}) {
        if (bucket[d].low % domain->multiples[d] == 0) domain->multiples[d] = bucket[d].low;
      }
    }
    if (any_aligned) cell.variants[0] = variant(aligned, nullptr);
    if (!any_aligned || !all_aligned) cell.variants[1] = variant(plain, &aligned);
    return cell;
  }

  /// `taken` holds the launches that an earlier variant gets.
  Variant variant(const Domain& domain, const Domain* taken) const {
    Variant variant{domain};
    std::vector<Point> points;
    double most = 0;
    for (const auto& [point, count] : shapes_) {
      if (!domain.contains(point) || (taken != nullptr && taken->contains(point))) continue;
      variant.share += count / launches_;
      if (count > most && is_runnable(signature_, point, most_bytes_))
        std::tie(most, points) = std::pair(count, std::vector<Point>{point});
    }
    for (const double share : {0.55, 0.4, 0.25, 0.1}) {
      if (const Point point = typical(domain, taken != nullptr, share);
          signature_.bytes_at(point) <= kSaturatingBytes)
        points.push_back(point);
    }
    points.push_back(typical(domain, taken != nullptr, 0));
    variant.domain.typical = points.back();
    for (const Point& point : edge_points(signature_, domain, most_bytes_)) points.push_back(point);
    const auto found = std::ranges::find_if(points, [&](const Point& point) {
      return domain.contains(point) && is_runnable(signature_, point, most_bytes_);
    });
    variant.timed = found != points.end();
    if (variant.timed) variant.domain.typical = *found;
    return variant;
  }

  Point typical(const Domain& domain, bool misaligned, double share) const {
    Point point;
    for (size_t d = 0; d < domain.bucket.size(); ++d) {
      const i64 step = domain.multiples[d];
      const i64 value = part_way(domain.bucket[d], step, share).value_or(domain.bucket[d].low);
      const i64 odd = domain.bucket[d].contains(value + step) ? value + step : value - step;
      point.push_back(misaligned && grid_.shapes_rows[d] && value / step % 2 == 0 &&
                              domain.bucket[d].contains(odd)
                          ? odd
                          : value);
    }
    return point;
  }

  const Signature& signature_;
  const ShapeWeights& shapes_;
  i64 most_bytes_;
  std::vector<i64> plain_;
  std::vector<i64> aligned_;
  double launches_ = 0;
  BucketGrid grid_;
};

}  // namespace

double BucketGrid::distance(const Point& a, const Point& b) const {
  double sum = 0;
  for (size_t d = 0; d < a.size(); ++d) {
    sum +=
        (shapes_rows[d] ? 3 : 1) *
        std::abs(std::log2((static_cast<double>(a[d]) + 0.5) / (static_cast<double>(b[d]) + 0.5)));
  }
  return sum;
}

BucketGrid make_grid(const Signature& signature, const ShapeWeights& shapes, i64 most_timed,
                     i64 most_bytes) {
  return GridMaker(signature, shapes, most_bytes).make(most_timed);
}

Domain domain_around(const Signature& signature, const Point& point) {
  // One schedule for all shapes keeps an invariant workload's bits from following the dims.
  if (signature.is_invariant()) return Domain::any(signature);
  Domain found = Domain::any(signature);
  for (const Cell& cell : make_grid(signature, {}, kMaxI64, kMaxI64).cells) {
    for (const std::optional<Variant>& variant : cell.variants) {
      if (found.general && variant && variant->domain.contains(point)) found = variant->domain;
    }
  }
  found.typical = point;
  return found;
}

std::vector<Point> inner_corners(const Signature& signature, const Domain& domain) {
  constexpr i64 kFarBeyondSaturating = 8 * kSaturatingBytes;
  std::set<Point> corners;
  for (size_t corner = 0; corner < 4 && !domain.general; ++corner) {
    Point point = domain.typical;
    for (size_t d = 0; d < point.size(); ++d) {
      const bool high = (corner >> d % 2 & 1) != 0;
      const i64 step = domain.multiples[d];
      const i64 value = part_way(domain.bucket[d], step, high ? 0.92 : 0.15).value_or(point[d]);
      // Even or odd like the typical point, since that decides how its rows are aligned.
      point[d] =
          (value - point[d]) / step % 2 == 0 ? value : value + (value < point[d] ? step : -step);
    }
    if (point != domain.typical && is_runnable(signature, point, kFarBeyondSaturating))
      corners.insert(point);
  }
  return {corners.begin(), corners.end()};
}

std::vector<Point> edge_points(const Signature& signature, const Domain& domain, i64 most_bytes) {
  Point low;
  Point high;
  for (size_t d = 0; d < domain.bucket.size(); ++d) {
    low.push_back(round_up(domain.bucket[d].low, domain.multiples[d]));
    high.push_back(domain.bucket[d].high / domain.multiples[d] * domain.multiples[d]);
  }
  std::set<Point> points = {low, high};
  // The far corner may be out of reach while each dim's own high edge is not.
  for (size_t d = 0;
       d < low.size() && !is_runnable(signature, high, std::min(most_bytes, kSaturatingBytes));
       ++d) {
    Point point = low;
    point[d] = high[d];
    points.erase(high);
    points.insert(point);
  }
  std::erase_if(points, [&](const Point& point) {
    return !domain.contains(point) || !is_runnable(signature, point, most_bytes);
  });
  return {points.begin(), points.end()};
}

}  // namespace redtune
