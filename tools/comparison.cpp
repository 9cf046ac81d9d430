#include "tools/comparison.h"

#include <algorithm>
#include <numeric>

#include "frontend/job.h"
#include "search/recompile.h"
#include "tools/staleness.h"

namespace redtune {
namespace {

std::vector<std::string> orders_of(const Workload& workload, const Table& table) {
  std::vector<std::string> orders;
  for (const Entry& entry : table.entries) {
    const std::optional<Candidate> candidate =
        Space(workload, table.target, entry.domain)
            .try_build(exactly(config_to_follow(workload, table, entry)));
    if (!candidate)
      throw InputError("\"{}\" cannot use {}", table.workload, to_string(entry.config));
    orders.push_back(summation_order(*candidate));
  }
  return orders;
}

/// The entry that a launch at `point` gets. The last one takes whatever is left: it is the general
/// kernel, unless the workload has a prescribed order and so has none.
size_t entry_at(const Table& table, const Point& point, bool misaligned) {
  return std::find_if(table.entries.begin(), table.entries.end() - 1,
                      [&](const Entry& e) {
                        return e.domain.contains(point) && e.domain.misaligned == misaligned;
                      }) -
         table.entries.begin();
}

/// The lowest two values of dim `d` that both domains hold; one of them twice if it is the only.
std::optional<Range> lowest_shared(const Domain& a, const Domain& b, size_t d) {
  // The least common multiple of two numbers up to 2^62 needs more than 64 bits.
  const __int128 step =
      static_cast<__int128>(a.multiples[d] / std::gcd(a.multiples[d], b.multiples[d])) *
      b.multiples[d];
  const i64 high = std::min(a.bucket[d].high, b.bucket[d].high);
  const __int128 first = (std::max(a.bucket[d].low, b.bucket[d].low) + step - 1) / step * step;
  if (first > high) return std::nullopt;
  return Range{static_cast<i64>(first),
               static_cast<i64>(first + step <= high ? first + step : first)};
}

/// Two points that both domains hold, or none. They are neighbours, so that an earlier variant with
/// coarser multiples cannot take both.
std::vector<Point> shared_points(const Domain& a, const Domain& b) {
  std::vector<Point> points(2);
  for (size_t d = 0; d < a.bucket.size(); ++d) {
    const std::optional<Range> values = lowest_shared(a, b, d);
    if (!values) return {};
    points[0].push_back(values->low);
    points[1].push_back(values->high);
  }
  return points;
}

/// Looks at a point of each variant in each overlap of two buckets, and at the general kernels.
bool order_differs(const Table& a, const Table& b) {
  const Workload workload = parse_workload(a.workload, a.definition);
  const std::vector<std::string> of_a = orders_of(workload, a);
  const std::vector<std::string> of_b = orders_of(workload, b);
  for (const Entry& x : a.entries) {
    for (const Entry& y : b.entries) {
      if (x.domain.general || y.domain.general || !overlap(x.domain.bucket, y.domain.bucket))
        continue;
      for (const Point& point : shared_points(x.domain, y.domain)) {
        const bool misaligned = x.domain.misaligned || y.domain.misaligned;
        if (of_a[entry_at(a, point, misaligned)] != of_b[entry_at(b, point, misaligned)])
          return true;
      }
    }
  }
  return of_a.back() != of_b.back();
}

std::map<Point, double> times_of(const Table& table) {
  std::map<Point, double> times;
  for (const Entry& entry : table.entries) {
    for (const Timing& timing : entry.timings) times[timing.point] = timing.time_us;
  }
  return times;
}

void compare(const Table& a, const Table& b, Change& change) {
  change.old_basis = a.basis();
  change.new_basis = b.basis();
  if (a.definition != b.definition) {
    change.kind = Change::Kind::Redefined;
    return;
  }
  change.old_is_stale = has_stale_arithmetic(a);
  change.new_is_stale = has_stale_arithmetic(b);
  change.order_changed = change.old_is_stale != change.new_is_stale || order_differs(a, b);
  const std::map<Point, double> later = times_of(b);
  for (const auto& [point, time] : times_of(a)) {
    if (a.basis() == b.basis() && later.contains(point))
      change.times.push_back({a.signature.describe(point), time, later.at(point)});
  }
}

}  // namespace

std::vector<Change> compare_tables(const std::vector<Table>& before,
                                   const std::vector<Table>& after) {
  std::map<std::pair<std::string, std::string>, std::pair<const Table*, const Table*>> pairs;
  for (const Table& table : before) pairs[{table.workload, table.target.name}].first = &table;
  for (const Table& table : after) pairs[{table.workload, table.target.name}].second = &table;
  std::vector<Change> changes;
  for (const auto& [key, tables] : pairs) {
    Change& change = changes.emplace_back(Change{key.first, key.second});
    if (tables.first != nullptr && tables.second != nullptr)
      compare(*tables.first, *tables.second, change);
    else
      change.kind = tables.first == nullptr ? Change::Kind::Added : Change::Kind::Removed;
  }
  return changes;
}

}  // namespace redtune
