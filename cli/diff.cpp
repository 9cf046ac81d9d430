#include <cmath>

#include "cli/common.h"
#include "database/bundle.h"
#include "tools/comparison.h"

namespace redtune {
namespace {

std::vector<Table> read_any_tables(const std::string& path, const Request& request) {
  std::vector<Table> tables = path.ends_with(".json") ? read_json_table(path) : read_tables(path);
  return request.target.empty() ? tables : tables_for(std::move(tables), request.target);
}

double percent(const Change::Pair& pair) { return 100 * (pair.new_us / pair.old_us - 1); }

std::string describe_times(const Change& change) {
  if (change.old_basis != change.new_basis)
    return fmt::format("was {} and is {}", name_of(change.old_basis), name_of(change.new_basis));
  if (change.times.empty()) return "was never timed at the same shape";
  const Change::Pair& worst = *std::ranges::max_element(change.times, {}, percent);
  std::string text = fmt::format("{:.2f} -> {:.2f} us {} ({:+.1f}%){}", worst.old_us, worst.new_us,
                                 name_of(change.new_basis), percent(worst),
                                 worst.at.empty() ? "" : " at " + worst.at);
  if (change.times.size() == 1) return text;
  double sum = 0;
  for (const Change::Pair& pair : change.times) sum += std::log(pair.new_us / pair.old_us);
  return fmt::format("{:+.1f}% over {} shapes, at worst {}",
                     100 * std::expm1(sum / static_cast<double>(change.times.size())),
                     change.times.size(), text);
}

std::string describe(const Change& change) {
  switch (change.kind) {
    case Change::Kind::Added: return "added";
    case Change::Kind::Removed: return "removed";
    case Change::Kind::Redefined: return "its definition changed";
    case Change::Kind::Compared: break;
  }
  std::string text = describe_times(change);
  if (change.order_changed) text += "; order of summation changed";
  if (change.old_is_stale || change.new_is_stale) {
    const char* which = change.old_is_stale ? "old" : "new";
    if (change.old_is_stale && change.new_is_stale) which = "old and new";
    text += fmt::format("; the {} kernels are stale: they predate a numerical fix", which);
  }
  return text;
}

/// A gate must not pass what it could not compare, so only a new workload is exempt.
bool breaks_a_limit(const Change& change, const Request& request) {
  if (change.kind == Change::Kind::Added) return false;
  if (change.kind != Change::Kind::Compared) return request.same_order || request.max_slowdown;
  if (request.same_order && change.order_changed) return true;
  if (!request.max_slowdown || change.new_basis > change.old_basis) return false;
  return change.times.empty() || std::ranges::any_of(change.times, [&](const Change::Pair& pair) {
           return percent(pair) > *request.max_slowdown;
         });
}

}  // namespace

void diff_command(const Request& request) {
  const std::vector<Table> before = read_any_tables(request.files.at(0), request);
  const std::vector<Change> changes =
      compare_tables(before, read_any_tables(request.files.at(1), request));
  int failed = 0;
  for (const Change& change : changes) {
    const bool fails = breaks_a_limit(change, request);
    fmt::print("{}{} on {}: {}\n", fails ? "FAILED " : "", change.workload, change.target,
               describe(change));
    failed += static_cast<int>(fails);
  }
  if (failed > 0) throw WorkError("{} of {} workloads break the limits", failed, changes.size());
}

}  // namespace redtune
