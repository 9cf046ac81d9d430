// What a search keeps of each candidate.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "search/builder.h"
#include "search/strategy/parts.h"

namespace redtune {

/// Times within this factor of each other cannot be told apart.
inline constexpr double kTie = 1.005;

/// A candidate that a search has tried, or is compiling.
struct Attempt {
  std::unique_ptr<Build> build;        ///< Null once the attempt has fallen out of the running.
  std::string order;                   ///< Its order of summation.
  Prediction prediction;               ///< Its predicted time over the whole domain.
  double to_domain = 1;                ///< `prediction` over that at the typical point.
  std::optional<double> time_us = {};  ///< At the typical point. Nothing if it failed.
  std::vector<Part> parts = {};        ///< Those that can be timed by themselves.

  /// What attempts are ranked by: the time, carried over to the whole domain by the model.
  double score() const {
    return time_us ? *time_us * to_domain : std::numeric_limits<double>::max();
  }
};

}  // namespace redtune
