#include "search/buckets/grid.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "ir/schedule/schedule.h"
#include "search/buckets/points.h"

namespace redtune {
namespace {

/// A recorded shape with this fraction of the launches becomes hot.
constexpr double kHotShare = 0.05;
constexpr i64 kMostCells = 1 << 14;
/// Cells that are too large to time still need code, so the budget must limit their number too.
constexpr i64 kCellsForEachTimed = 8;
/// At this many octaves an interval, a dim is cut only at its hot values.
constexpr int kUncut = 62;

/// The intervals of each dim. Each way to pick one interval from each makes a cell.
using Cuts = std::vector<std::vector<Range>>;
/// Some of the recorded shapes with their counts, the most frequent first.
using Launches = std::vector<const ShapeWeights::value_type*>;

/// Whether a dim is by itself the stride of some tensor's last axis. That is most often 1.
bool is_innermost_stride(const Signature& signature, size_t dim) {
  return is_stride_dim(signature, dim) &&
         std::ranges::any_of(signature.arguments, [&](const Argument& argument) {
           return !argument.strides.empty() && std::ranges::count(argument.strides, Expr(1)) == 0 &&
                  argument.strides.back() == Expr::dim(static_cast<int>(dim));
         });
}

/// What the dims must be multiples of for the large tensors' rows to be whole vectors, where the
/// `units` among them are 1.
std::vector<i64> aligning_multiples(const Signature& signature, const std::vector<size_t>& units) {
  const Domain tuned = Domain::tuned(signature);
  const auto elements = [&](const Argument& argument) {
    return tuned.highest(product(argument.shape));
  };
  std::vector<i64> multiples = tuned.multiples;
  i64 largest = 0;
  for (const Argument& argument : signature.arguments)
    largest = std::max(largest, elements(argument));
  for (const Argument& argument : signature.arguments) {
    if (elements(argument) < largest / 4) continue;
    const i64 vector = std::max(1, kVectorBytes / size_of(argument.type));
    const Shape strides = with_ones(argument.strides, units);
    const bool has_runs = std::ranges::count(strides, Expr(1)) > 0;
    for (size_t axis = argument.shape.size(); axis-- > 0;) {
      const Expr& length = strides[axis] == 1 ? argument.shape[axis] : strides[axis];
      if (known_divisor(length, multiples) % vector == 0) continue;
      for_each_atom(length, [&](const Atom& atom) {
        if (atom.kind == Atom::Kind::Dim && multiples[atom.id] <= kMaxDimValue / vector &&
            (has_runs || !is_stride_dim(signature, atom.id)))
          multiples[atom.id] = std::lcm(multiples[atom.id], vector);
      });
    }
  }
  return multiples;
}

/// Cuts a dim. Each interval ends on a power of 2^`octaves`, since tiles that are powers of two
/// then fit its top.
std::vector<Range> intervals(const Dim& dim, const std::vector<i64>& hot, int octaves) {
  std::set<i64> ends = {dim.range.high};
  for (int bits = 0; bits < kUncut && octaves < kUncut; bits += octaves) {
    if ((i64{1} << bits) >= std::max(dim.range.low + dim.range.low / 2, dim.multiple_of))
      ends.insert(i64{1} << bits);
  }
  for (const i64 value : hot) {
    if (dim.range.contains(value)) ends.insert({value - 1, value});
  }
  std::vector<Range> ranges;
  for (const i64 end : ends) {
    if (dim.range.contains(end))
      ranges.push_back({ranges.empty() ? dim.range.low : ranges.back().high + 1, end});
  }
  return ranges;
}

/// Stops counting once they are too many.
i64 cell_count(const Cuts& cuts) {
  i64 count = 1;
  for (const std::vector<Range>& ranges : cuts)
    count = std::min(count * std::ssize(ranges), kMostCells + 1);
  return count;
}

/// Cells are numbered in the lexical order of their buckets.
Bucket bucket_numbered(const Cuts& cuts, i64 number) {
  Bucket bucket(cuts.size());
  for (size_t d = cuts.size(); d-- > 0; number /= std::ssize(cuts[d]))
    bucket[d] = cuts[d][number % std::ssize(cuts[d])];
  return bucket;
}

/// The number of the cell that holds `point`, if one does.
std::optional<i64> cell_number(const Cuts& cuts, const Point& point) {
  i64 number = 0;
  for (size_t d = 0; d < cuts.size(); ++d) {
    const auto range = std::ranges::lower_bound(cuts[d], point[d], {}, &Range::high);
    if (range == cuts[d].end() || !range->contains(point[d])) return std::nullopt;
    number = number * std::ssize(cuts[d]) + (range - cuts[d].begin());
  }
  return number;
}

i64 timed_in(const Cell& cell) {
  return std::ranges::count_if(cell.variants,
                               [](const auto& variant) { return variant && variant->timed; });
}

class GridMaker {
 public:
  GridMaker(const Signature& signature, const ShapeWeights& shapes, i64 most_bytes)
      : signature_(signature), shapes_(shapes), plain_(Domain::tuned(signature).multiples) {
    grid_.most_bytes = most_bytes;
    for (const auto& [point, count] : shapes) launches_ += count;
    for (size_t d = 0; d < signature.dims.size(); ++d) {
      std::vector<i64>& hot = grid_.hot.emplace_back(signature.dims[d].hot);
      for (const auto& [point, count] : shapes) {
        if (count >= kHotShare * launches_) hot.push_back(point[d]);
      }
      if (is_innermost_stride(signature, d) && !signature.is_invariant() && plain_[d] == 1 &&
          signature.dims[d].range.contains(1))
        hot.push_back(1);
    }
    std::vector<size_t> units;
    for (size_t d = 0; d < plain_.size(); ++d) {
      const Dim& dim = signature.dims[d];
      const bool has_cell_of_one = std::ranges::count(grid_.hot[d], 1) > 0 || dim.range.high == 1;
      if (has_cell_of_one && is_stride_dim(signature, d)) units.push_back(d);
    }
    grid_.shapes_rows.resize(plain_.size());
    const auto note_rows = [&](const std::vector<size_t>& ones) {
      for (size_t d = 0; d < plain_.size(); ++d)
        grid_.shapes_rows[d] = grid_.shapes_rows[d] || aligned_with(ones)[d] != plain_[d];
    };
    note_rows({});
    for (const size_t unit : units) note_rows({unit});
  }

  BucketGrid make(i64 most_timed) && {
    const Cuts cuts = finest_cuts([&](const Cuts& each) { return fits(each, most_timed); });
    std::vector<Launches> launches(cell_count(cuts));
    for (const auto& shape : shapes_) {
      if (const std::optional<i64> number = cell_number(cuts, shape.first))
        launches[*number].push_back(&shape);
    }
    for (i64 number = 0; number < std::ssize(launches); ++number) {
      std::ranges::stable_sort(launches[number], std::greater<>(),
                               [](const auto* shape) { return shape->second; });
      grid_.cells.push_back(cell(bucket_numbered(cuts, number), launches[number]));
    }
    return std::move(grid_);
  }

  /// The cell of the finest grid that holds `point`. It has no variants if none does.
  Cell cell_around(const Point& point) const {
    const Cuts cuts = finest_cuts([](const Cuts&) { return true; });
    const std::optional<i64> number = cell_number(cuts, point);
    return number ? cell(bucket_numbered(cuts, *number), {}) : Cell{};
  }

 private:
  /// Coarsens one dim at a time, until the cuts are `acceptable` or only hot values are left.
  Cuts finest_cuts(const std::function<bool(const Cuts&)>& acceptable) const {
    std::vector<int> octaves(signature_.dims.size(), 1);
    Cuts cuts;
    for (size_t d = 0; d < octaves.size(); ++d) {
      // A stride's size hardly bears on the schedule, so a slice runs the kernel of a dense tensor.
      if (is_stride_dim(signature_, d)) octaves[d] = kUncut;
      cuts.push_back(intervals(signature_.dims[d], grid_.hot[d], octaves[d]));
    }
    for (bool changed = true;;) {
      const std::optional<size_t> d = dim_to_coarsen(cuts, octaves);
      if (cell_count(cuts) <= kMostCells && (!d || (changed && acceptable(cuts)))) return cuts;
      if (!d) throw InputError("the hot values make more than {} buckets", kMostCells);
      const std::vector<Range> coarser =
          intervals(signature_.dims[*d], grid_.hot[*d], ++octaves[*d]);
      changed = std::exchange(cuts[*d], coarser) != coarser;
    }
  }

  std::optional<size_t> dim_to_coarsen(const Cuts& cuts, const std::vector<int>& octaves) const {
    std::optional<size_t> finest;
    size_t most = 0;
    for (size_t d = 0; d < cuts.size(); ++d) {
      // A row's length bears on its schedule more than the number of rows does.
      const size_t weight = cuts[d].size() * (grid_.shapes_rows[d] ? 1 : 3);
      if (octaves[d] < kUncut && weight > most) std::tie(most, finest) = std::pair(weight, d);
    }
    return finest;
  }

  /// Makes no more cells than it takes to tell, since it is asked about hundreds of cuts.
  bool fits(const Cuts& cuts, i64 most_timed) const {
    if (ceil_div(cell_count(cuts), kCellsForEachTimed) > most_timed) return false;
    i64 timed = 0;
    for (i64 number = 0; number < cell_count(cuts) && timed <= most_timed; ++number)
      timed += timed_in(cell(bucket_numbered(cuts, number), {}));
    return timed <= most_timed;
  }

  const std::vector<i64>& aligned_with(const std::vector<size_t>& units) const {
    const auto [found, fresh] = aligned_.try_emplace(units);
    if (fresh) found->second = aligning_multiples(signature_, units);
    return found->second;
  }

  Cell cell(const Bucket& bucket, const Launches& launches) const {
    const std::vector<i64>& whole = aligned_with(
        signature_.is_invariant() ? std::vector<size_t>() : unit_strides_in(signature_, bucket));
    bool any_aligned = true;
    bool all_aligned = true;
    for (size_t d = 0; d < bucket.size(); ++d) {
      const i64 first = round_up(bucket[d].low, plain_[d]);
      any_aligned &= part_way(bucket[d], whole[d], 0).has_value();
      all_aligned &=
          whole[d] == plain_[d] || (first % whole[d] == 0 && bucket[d].high - first < plain_[d]);
    }
    Cell cell{bucket, {}};
    const Domain aligned = domain_of(bucket, whole);
    if (any_aligned) cell.variants[0] = variant(aligned, nullptr, launches);
    if (!any_aligned || !all_aligned)
      cell.variants[1] = variant(domain_of(bucket, plain_), &aligned, launches);
    return cell;
  }

  /// A hot value is declared a multiple of itself, which tells the rules all that divides it. Sizes
  /// that overflow can never be launched, and would overflow in the rules as well.
  Domain domain_of(const Bucket& bucket, std::vector<i64> multiples) const {
    Point smallest;
    for (const Range& range : bucket) smallest.push_back(std::max<i64>(range.low, 1));
    for (size_t d = 0; d < bucket.size(); ++d) {
      const i64 value = bucket[d].low;
      if (std::ranges::count(grid_.hot[d], value) > 0 && value > 0 && value % multiples[d] == 0 &&
          signature_.bytes_at(smallest) < kMaxI64)
        multiples[d] = value;
    }
    return {bucket, std::move(multiples), false, {}};
  }

  /// `taken` is the domain of the cell's earlier variant, whose launches this one does not get.
  Variant variant(const Domain& domain, const Domain* taken, Launches launches) const {
    std::erase_if(launches, [&](const auto* shape) {
      return !domain.contains(shape->first) || (taken != nullptr && taken->contains(shape->first));
    });
    Variant variant{domain};
    for (const auto* shape : launches) variant.share += shape->second / launches_;
    std::optional<Point> point = most_launched(launches);
    if (!point) point = point_to_time(domain, taken);
    variant.timed = point.has_value();
    variant.domain.typical = point.value_or(typical(domain, taken != nullptr, 0));
    return variant;
  }

  std::optional<Point> most_launched(const Launches& launches) const {
    constexpr size_t kMostTries = 256;  // A cell may have a million shapes that are too large.
    for (size_t i = 0; i < std::min(launches.size(), kMostTries); ++i) {
      if (is_runnable(signature_, launches[i]->first, grid_.most_bytes)) return launches[i]->first;
    }
    return std::nullopt;
  }

  /// A runnable point near the domain's middle; failing that, a lower one, or one on its edge.
  std::optional<Point> point_to_time(const Domain& domain, const Domain* taken) const {
    for (const double share : {0.55, 0.4, 0.25, 0.1, 0.0}) {
      const Point wanted = typical(domain, taken != nullptr, share);
      std::optional<Point> point = valid_point_near(signature_, domain, wanted);
      if (!point || (*point != wanted && taken != nullptr && taken->contains(*point))) continue;
      if (is_runnable(signature_, *point,
                      share > 0 ? std::min(grid_.most_bytes, kSaturatingBytes) : grid_.most_bytes))
        return point;
    }
    for (const Point& point : edge_points(signature_, domain, grid_.most_bytes)) {
      // The earlier variant may have all the valid points, and then this one is never launched.
      if (taken == nullptr || signature_.requirements.empty() || !taken->contains(point))
        return point;
    }
    return std::nullopt;
  }

  /// The point `share` of the way up in each dim; for misaligned rows, an odd one beside it.
  Point typical(const Domain& domain, bool misaligned, double share) const {
    Point point;
    for (size_t d = 0; d < domain.bucket.size(); ++d) {
      point.push_back(
          part_way(domain.bucket[d], domain.multiples[d], share).value_or(domain.bucket[d].low));
    }
    const auto make_odd = [&](size_t d) {
      const i64 step = domain.multiples[d];
      const i64 odd = step <= domain.bucket[d].high - point[d] ? point[d] + step : point[d] - step;
      if (misaligned && grid_.shapes_rows[d] && point[d] / step % 2 == 0 &&
          domain.bucket[d].contains(odd))
        point[d] = odd;
    };
    for (size_t d = 0; d < point.size(); ++d) make_odd(d);
    separate_rows(signature_, domain, point);
    for (size_t d = 0; d < point.size(); ++d) make_odd(d);
    return point;
  }

  const Signature& signature_;
  const ShapeWeights& shapes_;
  std::vector<i64> plain_;
  mutable std::map<std::vector<size_t>, std::vector<i64>> aligned_;  ///< By the unit strides.
  double launches_ = 0;
  BucketGrid grid_;
};

}  // namespace

double BucketGrid::distance(const Point& a, const Point& b) const {
  double sum = 0;
  for (size_t d = 0; d < a.size(); ++d)
    sum += (shapes_rows[d] ? 3 : 1) * doublings_apart(a[d], b[d]);
  return sum;
}

i64 BucketGrid::timed() const {
  return std::transform_reduce(cells.begin(), cells.end(), i64{0}, std::plus<>(), timed_in);
}

void BucketGrid::thin_out(i64 count) {
  constexpr double kFarFromAll = 1e6;
  struct Waiting {
    Variant* variant;
    size_t kind;
    double gap = kFarFromAll;  ///< Its distance from the nearest that has been picked.
  };
  std::vector<Waiting> waiting;
  for (Cell& cell : cells) {
    for (size_t kind = 0; kind < kVariants; ++kind) {
      std::optional<Variant>& variant = cell.variants.at(kind);
      if (variant && variant->timed) waiting.push_back({&*variant, kind});
    }
  }
  const auto total = static_cast<double>(waiting.size());
  const auto need = [&](const Waiting& w) { return w.gap * (1 + w.variant->share * total); };
  for (; count > 0 && !waiting.empty(); --count) {
    const auto neediest = std::ranges::max_element(waiting, {}, need);
    const Waiting picked = *neediest;
    waiting.erase(neediest);
    for (Waiting& w : waiting) {
      const double apart = distance(w.variant->domain.typical, picked.variant->domain.typical);
      w.gap = std::min(w.gap, apart + (w.kind == picked.kind ? 0 : kOtherVariantDistance));
    }
  }
  for (const Waiting& w : waiting) w.variant->timed = false;
}

BucketGrid make_grid(const Signature& signature, const ShapeWeights& shapes, i64 most_timed,
                     i64 most_bytes) {
  return GridMaker(signature, shapes, most_bytes).make(most_timed);
}

BucketGrid grid_of(const Signature& signature, const std::vector<Domain>& domains, i64 most_bytes) {
  BucketGrid grid;
  grid.most_bytes = most_bytes;
  grid.hot.resize(signature.dims.size());
  grid.shapes_rows.resize(signature.dims.size());
  for (Domain domain : domains) {
    if (!is_runnable(signature, domain.typical, most_bytes)) {
      for (const Point& point : edge_points(signature, domain, most_bytes)) domain.typical = point;
    }
    const bool timed = is_runnable(signature, domain.typical, most_bytes);
    grid.cells.push_back({domain.bucket, {Variant{domain, timed}}});
  }
  return grid;
}

Domain domain_around(const Signature& signature, const Point& point) {
  if (signature.is_ordered()) return Domain::at(point);
  // One schedule for all shapes keeps an invariant workload's bits from following the dims.
  if (signature.is_invariant()) return Domain::any(signature);
  Domain found = Domain::any(signature);
  const Cell cell = GridMaker(signature, {}, kMaxI64).cell_around(point);
  for (const std::optional<Variant>& variant : cell.variants) {
    if (found.general && variant && variant->domain.contains(point)) found = variant->domain;
  }
  found.typical = point;
  return found;
}

}  // namespace redtune
