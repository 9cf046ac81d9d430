#pragma once

#include <span>
#include <vector>

#include "cost_model/model.h"
#include "ir/config.h"

namespace redtune {

/// A config, with the model's prediction and, once it has been tried, its time.
struct Observation {
  const Config* config = nullptr;
  Prediction prediction;
  double time_us = 0;
};

/// Picks `count` of `untried` to measure next, the most promising first.
///
/// A Gaussian process over the decisions learns, from `tried`, by what factor the model is off.
/// A candidate's promise is its predicted time less `daring` standard deviations. Each pick lowers
/// the uncertainty of its like, so one batch does not fill up with near twins.
std::vector<size_t> most_promising(std::span<const Observation> tried,
                                   std::span<const Observation> untried, size_t count,
                                   double daring);

}  // namespace redtune
