#include "search/warm_start.h"

#include <algorithm>
#include <cmath>

#include "ir/stored/json.h"
#include "search/buckets/points.h"

namespace redtune {
namespace {

/// In doublings of extents and element sizes.
double distance(const Signature& a, const Point& at_a, const Signature& b, const Point& at_b) {
  double sum = 0;
  for (size_t i = 0; i < a.input_count(); ++i) {
    const Argument& x = a.arguments[i];
    const Argument& y = b.arguments[i];
    sum += doublings_apart(size_of(x.type), size_of(y.type));
    for (size_t axis = 0; axis < x.shape.size(); ++axis)
      sum += doublings_apart(evaluate(x.shape[axis], at_a), evaluate(y.shape[axis], at_b));
  }
  return sum;
}

}  // namespace

std::string family_name(const std::string& workload) {
  const size_t bracket = workload.find('[');
  return bracket != std::string::npos && workload.ends_with(']') ? workload.substr(0, bracket) : "";
}

WarmStart::WarmStart(const Workload& workload, const Target& target,
                     const std::vector<Table>& tables, const Siblings& siblings)
    : signature_(&workload.signature) {
  const Json program = Json::parse(workload.definition).at("program");
  const std::string family = family_name(workload.name);
  const auto is_comparable = [&](const Table& table) {
    const auto rank = [](const Argument& argument) { return argument.shape.size(); };
    return std::ranges::equal(table.signature.arguments, signature_->arguments, {}, rank, rank);
  };
  for (const std::shared_ptr<const Table>& sibling : siblings) {
    if (is_comparable(*sibling)) siblings_.push_back(others_.emplace_back(sibling.get()));
  }
  for (const Table& table : tables) {
    if (table.target.name != target.name || table.basis() != Basis::Measured) continue;
    if (table.definition == workload.definition) {
      own_ = &table;
    } else if (is_comparable(table) &&
               ((!family.empty() && family_name(table.workload) == family) ||
                Json::parse(table.definition).at("program") == program)) {
      others_.push_back(&table);
    }
  }
}

std::optional<Config> WarmStart::incumbent(const Point& point) const {
  if (own_ == nullptr) return std::nullopt;
  return std::ranges::find_if(own_->entries,
                              [&](const Entry& entry) { return entry.domain.contains(point); })
      ->config;
}

std::vector<Config> WarmStart::near(const Point& point, size_t count) const {
  std::multimap<double, const Config*> by_distance;
  for (const Table* table : others_) {
    for (const Entry& entry : table->entries) {
      for (const Timing& timing : entry.timings)
        by_distance.emplace(distance(*signature_, point, table->signature, timing.point),
                            &entry.config);
    }
  }
  return first_distinct(by_distance, count);
}

std::optional<double> WarmStart::siblings_over_floor(const Point& point) const {
  // Further off than two doublings, what can be reached is too different to go by.
  constexpr double kFurthest = 2.5;
  constexpr double kAboutAsNear = 0.5;
  std::multimap<double, double> by_distance;
  for (const Table* table : siblings_) {
    for (const Entry& entry : table->entries) {
      for (const Timing& timing : entry.timings) {
        const double apart = distance(*signature_, point, table->signature, timing.point);
        if (timing.floor_us > 0 && apart <= kFurthest)
          by_distance.emplace(apart, timing.time_us / *timing.floor_us);
      }
    }
  }
  std::optional<double> least;
  for (const auto& [apart, ratio] : by_distance) {
    if (apart > by_distance.begin()->first + kAboutAsNear) break;
    least = std::min(ratio, least.value_or(ratio));
  }
  return least;
}

std::vector<Config> first_distinct(const std::multimap<double, const Config*>& ranked,
                                   size_t count) {
  std::vector<Config> configs;
  for (auto each = ranked.begin(); each != ranked.end() && configs.size() < count; ++each) {
    if (std::ranges::count(configs, *each->second) == 0) configs.push_back(*each->second);
  }
  return configs;
}

}  // namespace redtune
