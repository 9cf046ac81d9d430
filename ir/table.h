#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/config.h"
#include "ir/domain.h"
#include "ir/plan.h"
#include "ir/target.h"

namespace redtune {

enum class Basis : std::uint8_t { Predicted, Measured };

inline std::string_view name_of(Basis basis) {
  return basis == Basis::Measured ? "measured" : "predicted";
}

/// The winner for one domain.
struct Entry {
  Domain domain;  ///< Its typical point is where `time_us` holds.
  Config config;
  Basis basis = Basis::Predicted;
  std::optional<double> time_us = {};
  Plan plan = {};
  std::string cubin = {};  ///< A key of Table::cubins.
};

/// All winners of one workload on one GPU. They are published and replaced together, since mixing
/// two tables would break coverage and invariance.
struct Table {
  std::string workload;
  std::string definition;
  Signature signature;
  Target target;
  int search_space = kSearchSpaceVersion;
  std::string nvrtc = {};
  std::vector<Entry> entries = {};  ///< Those of a bucket are tried in order. The last is general.
  std::map<std::string, std::string> cubins = {};  ///< By stable_hash.

  Basis basis() const { return entries.front().basis; }
};

}  // namespace redtune
