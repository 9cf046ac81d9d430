#include "tools/verify.h"

#include <algorithm>
#include <set>

#include "frontend/job.h"
#include "measure/batches.h"
#include "measure/timing/benchmark.h"
#include "search/buckets/points.h"

namespace redtune {
namespace {

constexpr i64 kEverySizeUpTo = 4096;

std::vector<Point> points_of(const Signature& signature, const Domain& domain, i64 most_bytes) {
  std::vector<Point> points =
      edge_points(signature, domain.general ? Domain::tuned(signature) : domain, most_bytes);
  const Point& typical = domain.typical;
  if (std::ranges::count(points, typical) == 0 && is_runnable(signature, typical, most_bytes))
    points.push_back(typical);
  return points;
}

void check_entries(const Workload& workload, const Table& table, TaskRunner& tasks, i64 most_bytes,
                   Verdict& verdict) {
  using enum reference::Data;
  for (const Entry& entry : table.entries) {
    const std::unique_ptr<Binary> binary = tasks.device().load(table.cubins.at(entry.cubin));
    Launcher launcher(workload.signature, entry.plan);
    launcher.bind(tasks.device(), *binary);
    const std::vector<Point> points = points_of(workload.signature, entry.domain, most_bytes);
    if (points.empty()) ++verdict.entries_too_large;
    for (const Point& point : points) {
      const std::string problem =
          Benchmark(tasks, workload, point, entry.domain.takes_any_pointers() ? 1 : 0,
                    {Integers, Level, Normal, Special})
              .check(launcher);
      ++verdict.checks;
      if (problem.empty()) continue;
      verdict.problems.push_back(fmt::format(
          "{} {}: {}",
          entry.domain.general      ? "the general kernel"
          : entry.domain.misaligned ? "the kernel for misaligned pointers"
                                    : "the kernel",
          point.empty() ? "is wrong" : "at " + workload.signature.describe(point), problem));
    }
  }
}

/// A valid shape with `dim` as large as `most_bytes` allows; failing that, a small one.
Point largest_batch(const Signature& signature, size_t dim, i64 most_bytes) {
  Domain domain = Domain::tuned(signature);
  domain.multiples[dim] = 1;
  Point wanted = signature.middle();
  std::optional<Point> smallest;
  for (wanted[dim] = domain.bucket[dim].high;; wanted[dim] = floor_power_of_two(wanted[dim] - 1)) {
    domain.bucket[dim] = {std::min<i64>(1, wanted[dim]), wanted[dim]};
    if (const std::optional<Point> point = valid_point_near(signature, domain, wanted)) {
      if (is_runnable(signature, *point, most_bytes)) return *point;
      smallest = point;
    }
    if (wanted[dim] <= 1) break;
  }
  if (smallest && signature.broken_at(*smallest) == nullptr) return *smallest;
  throw WorkError("found no valid shape at which to check invariance over {}",
                  signature.dims[dim].name);
}

void check_invariance(const Workload& workload, const Table& table, size_t dim, TaskRunner& tasks,
                      i64 most_bytes, Verdict& verdict) {
  const Signature& signature = workload.signature;
  if (!has_plain_rows(signature, dim)) {
    verdict.unchecked.push_back(signature.dims[dim].name);
    return;
  }
  const Point whole = largest_batch(signature, dim, most_bytes);
  std::set<i64> sizes;
  for (i64 size = 1; size <= kEverySizeUpTo; ++size) sizes.insert(size);
  for (const Entry& entry : table.entries)
    sizes.insert({entry.domain.bucket[dim].low, entry.domain.bucket[dim].high});
  std::erase_if(sizes, [&](i64 size) {
    Point point = whole;
    point[dim] = size;
    return size < 1 || size > whole[dim] || signature.broken_at(point) != nullptr;
  });
  verdict.batches += std::ssize(sizes);
  const std::string problem = compare_batches(tasks, workload, Operation(table, &tasks.device()),
                                              whole, dim, {sizes.begin(), sizes.end()});
  if (!problem.empty()) verdict.problems.push_back(problem);
}

}  // namespace

Verdict verify_table(const Table& table, TaskRunner& tasks, i64 most_bytes) {
  const Workload workload = parse_workload(table.workload, table.definition);
  const std::vector<Dim>& dims = workload.signature.dims;
  Verdict verdict;
  check_entries(workload, table, tasks, dims.empty() ? kMaxI64 : most_bytes, verdict);
  for (size_t d = 0; d < dims.size(); ++d) {
    if (dims[d].invariant) check_invariance(workload, table, d, tasks, most_bytes, verdict);
  }
  return verdict;
}

}  // namespace redtune
