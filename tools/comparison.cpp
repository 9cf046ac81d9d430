#include "tools/comparison.h"

#include <algorithm>
#include <numeric>

#include "frontend/job.h"
#include "rules/space.h"
#include "tools/staleness.h"

namespace redtune {
namespace {

std::vector<std::string> orders_of(const Workload& workload, const Table& table) {
  std::vector<std::string> orders;
  for (const Entry& entry : table.entries) {
    const std::optional<Candidate> candidate =
        Space(workload, table.target, entry.domain).try_build(exactly(entry.config));
    if (!candidate)
      throw InputError("\"{}\" cannot use {}", table.workload, to_string(entry.config));
    orders.push_back(summation_order(*candidate));
  }
  return orders;
}

size_t entry_at(const Table& table, const Point& point) {
  return std::ranges::find_if(table.entries,
                              [&](const Entry& e) { return e.domain.contains(point); }) -
         table.entries.begin();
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
      for (const i64 steps : {0, 1}) {
        Point point;
        for (size_t d = 0; d < x.domain.bucket.size(); ++d) {
          const i64 multiple = std::lcm(x.domain.multiples[d], y.domain.multiples[d]);
          const i64 low =
              round_up(std::max(x.domain.bucket[d].low, y.domain.bucket[d].low), multiple);
          const i64 high = std::min(x.domain.bucket[d].high, y.domain.bucket[d].high);
          point.push_back(low + (low + multiple <= high ? steps * multiple : 0));
        }
        if (of_a[entry_at(a, point)] != of_b[entry_at(b, point)]) return true;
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
