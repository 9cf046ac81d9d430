#include "search/buckets/points.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace redtune {
namespace {

/// Bisects a domain, the half nearer to the wanted point first. Interval arithmetic rules out whole
/// boxes, such as all that lies between two multiples of 768, so few are visited.
class ValidPointSearch {
 public:
  ValidPointSearch(const Signature& signature, const Domain& domain, const Point& wanted)
      : signature_(signature), multiples_(domain.multiples), wanted_(wanted) {}

  std::optional<Point> search(Bucket box) {
    if (boxes_left_-- <= 0 || !shrink_to_multiples(box) || broken_throughout(box) != nullptr)
      return std::nullopt;
    Point nearest;
    Bucket only_nearest;
    for (size_t d = 0; d < box.size(); ++d) {
      nearest.push_back(
          std::clamp(wanted_[d] / multiples_[d] * multiples_[d], box[d].low, box[d].high));
      only_nearest.push_back({nearest[d], nearest[d]});
    }
    const Requirement* broken = broken_throughout(only_nearest);
    if (broken == nullptr) return nearest;

    // It does not fail throughout the box, so one of its dims has several values there.
    const size_t d = widest_dim(*broken, box);
    const i64 middle = std::midpoint(box[d].low, box[d].high);
    Bucket other = box;
    box[d].high = middle;
    other[d].low = middle + 1;
    if (nearest[d] > middle) std::swap(box, other);
    const std::optional<Point> found = search(std::move(box));
    return found ? found : search(std::move(other));
  }

 private:
  /// False if that leaves it empty.
  bool shrink_to_multiples(Bucket& box) const {
    for (size_t d = 0; d < box.size(); ++d) {
      box[d].high = box[d].high / multiples_[d] * multiples_[d];
      if (box[d].high < box[d].low) return false;
      box[d].low = round_up(box[d].low, multiples_[d]);
    }
    return true;
  }

  const Requirement* broken_throughout(const Bucket& box) const {
    for (const Requirement& requirement : signature_.requirements) {
      if (bounds(requirement.nonnegative, box).high < 0) return &requirement;
    }
    return nullptr;
  }

  static size_t widest_dim(const Requirement& requirement, const Bucket& box) {
    size_t widest = 0;
    i64 most = 0;
    for_each_atom(requirement.nonnegative, [&](const Atom& atom) {
      if (atom.kind != Atom::Kind::Dim || box[atom.id].high - box[atom.id].low <= most) return;
      widest = atom.id;
      most = box[widest].high - box[widest].low;
    });
    return widest;
  }

  const Signature& signature_;
  const std::vector<i64>& multiples_;
  const Point& wanted_;
  int boxes_left_ = 1 << 13;  ///< A few milliseconds' worth.
};

}  // namespace

bool is_runnable(const Signature& signature, const Point& point, i64 most_bytes) {
  return signature.bytes_at(point) <= most_bytes && signature.broken_at(point) == nullptr;
}

double doublings_apart(i64 a, i64 b) {
  return std::abs(std::log2((static_cast<double>(a) + 0.5) / (static_cast<double>(b) + 0.5)));
}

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

void separate_rows(const Signature& signature, const Domain& domain, Point& point) {
  for (const Argument& argument : signature.arguments) {
    for (size_t axis = argument.shape.size(); axis-- > 0;) {
      const Atom* dim = argument.strides[axis].as_atom();
      if (dim == nullptr || dim->kind != Atom::Kind::Dim || !is_stride_dim(signature, dim->id))
        continue;
      Expr reach = 0;
      for (size_t inner = axis + 1; inner < argument.shape.size(); ++inner)
        reach = reach + (argument.shape[inner] - 1) * abs(argument.strides[inner]);
      const Range range = domain.bucket[dim->id];
      const i64 last = Domain::at(point).highest(reach);  // `evaluate` might overflow.
      if (last < point[dim->id] || last >= range.high) continue;
      const i64 clear = round_up(last + 1, domain.multiples[dim->id]);
      if (range.contains(clear)) point[dim->id] = clear;
    }
  }
}

std::optional<Point> valid_point_near(const Signature& signature, const Domain& domain,
                                      const Point& wanted) {
  // Moving one dim is usually enough, and intervals are far tighter when the others are fixed.
  for (size_t moved = wanted.size(); moved-- > 0 && wanted.size() > 1;) {
    Bucket line = domain.bucket;
    for (size_t d = 0; d < line.size(); ++d) {
      if (d != moved)
        line[d] = {std::max(line[d].low, wanted[d]), std::min(line[d].high, wanted[d])};
    }
    if (std::optional<Point> found = ValidPointSearch(signature, domain, wanted).search(line))
      return found;
  }
  return ValidPointSearch(signature, domain, wanted).search(domain.bucket);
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

std::vector<Point> distant_ends(const Signature& signature, const Domain& domain, i64 most_bytes) {
  constexpr i64 kDistant = 3;
  constexpr i64 kBoundByLatency = 1 << 18;  // With fewer bytes, all schedules take about as long.
  const auto bytes = [&](const Point& point) { return signature.bytes_at(point); };
  std::vector<Point> corners = inner_corners(signature, domain);
  std::erase_if(corners, [&](const Point& corner) {
    return bytes(corner) > std::min(most_bytes, kSaturatingBytes) || !domain.contains(corner);
  });
  if (corners.size() < 2) return {};
  const auto [smallest, largest] = std::ranges::minmax(corners, {}, bytes);
  if (bytes(largest) / kDistant < std::max(bytes(domain.typical), kBoundByLatency)) return {};
  return {smallest, largest};
}

std::vector<Point> edge_points(const Signature& signature, const Domain& domain, i64 most_bytes) {
  Point low;
  Point high;
  for (const Range range : domain.values()) {
    low.push_back(range.low);
    high.push_back(range.high);
  }
  const auto valid = [&](const Point& point) {
    return valid_point_near(signature, domain, point).value_or(point);
  };
  std::set<Point> points = {valid(low)};
  if (const Point corner = valid(high);
      is_runnable(signature, corner, std::min(most_bytes, kSaturatingBytes))) {
    points.insert(corner);
  } else {
    // The far corner may be out of reach while each dim's own high edge is not.
    for (size_t d = 0; d < low.size(); ++d) {
      Point point = low;
      point[d] = high[d];
      points.insert(valid(point));
    }
  }
  std::erase_if(points, [&](const Point& point) {
    return !domain.contains(point) || !is_runnable(signature, point, most_bytes);
  });
  return {points.begin(), points.end()};
}

}  // namespace redtune
