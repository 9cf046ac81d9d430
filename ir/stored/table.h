// The result of tuning a workload: a winner for each domain, with its times and its code.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/config.h"
#include "ir/domain.h"
#include "ir/stored/plan.h"
#include "ir/target.h"

namespace redtune {

enum class Basis : std::uint8_t { Predicted, Measured };

inline std::string_view name_of(Basis basis) {
  return basis == Basis::Measured ? "measured" : "predicted";
}

/// The versions that times were taken with. Under others they are stale, though the kernels run.
struct Toolchain {
  std::string redtune;
  std::string nvrtc;
  std::string driver;  ///< Empty for predicted times.
  friend bool operator==(const Toolchain&, const Toolchain&) = default;
};

/// A winner's time at one shape, beside what it is judged against.
struct Timing {
  Point point;
  double time_us = 0;
  std::optional<double> floor_us = {};  ///< Of a kernel that only moves as many bytes.
  std::optional<double> cinn_us = {};   ///< Of CINN's default heuristic.
};

/// The winner for one domain.
struct Entry {
  Domain domain;
  Config config;
  Basis basis = Basis::Predicted;
  std::vector<Timing> timings = {};  ///< The first is at the domain's typical point.
  Plan plan = {};
  std::string cubin = {};  ///< A key of Table::cubins.
};

/// A table's time beside that of another compiler's code for the same program and shape.
struct ContestTimes {
  double own_us = 0;
  double rival_us = 0;
};

/// Changes whenever a fix makes the same config give other bits. tools/staleness.cpp knows where.
inline constexpr int kArithmeticVersion = 2;

/// The latest format of databases and bundles. A file has the oldest that its tables allow.
inline constexpr int kNewestFormat = 2;

/// All winners of one workload on one GPU. They are published and replaced together, since mixing
/// two tables would break coverage and invariance.
struct Table {
  std::string workload;
  std::string definition;
  Signature signature;
  Target target;
  int search_space = kSearchSpaceVersion;
  Toolchain toolchain = {};
  /// Those of a bucket are tried in order. A misaligned one follows the entry whose dims it shares,
  /// and the last is general, unless the workload is ordered.
  std::vector<Entry> entries = {};
  std::map<std::string, std::string> cubins = {};  ///< By stable_hash.

  int arithmetic = kArithmeticVersion;       ///< That of the cubins.
  std::optional<ContestTimes> contest = {};  ///< Against Inductor, where they were taken.

  Basis basis() const { return entries.front().basis; }

  /// Each once, though a bucket may have several entries.
  std::vector<Bucket> buckets() const {
    std::vector<Bucket> distinct;
    for (const Entry& entry : entries) {
      if (!entry.domain.general && std::ranges::count(distinct, entry.domain.bucket) == 0)
        distinct.push_back(entry.domain.bucket);
    }
    return distinct;
  }

  /// The oldest format of databases and bundles that can hold it. A reader of version 1 would
  /// launch a cooperative kernel like any other, and might hang. It would also allocate every
  /// output in C order.
  int format_version() const {
    if (!signature.fits_version_1()) return 2;
    for (const Entry& entry : entries) {
      for (const Launch& launch : entry.plan.launches) {
        if (launch.cooperating_blocks > 0) return 2;
      }
    }
    return 1;
  }
};

}  // namespace redtune
