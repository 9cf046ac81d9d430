#pragma once

#include <vector>

#include "cost_model/model.h"

namespace redtune {

struct Example {
  std::vector<KernelFeatures> kernels;
  double time_us = 0;
};

/// Schedules of one workload at one shape, which the model should put in the right order.
using ExampleGroup = std::vector<Example>;

struct TrainingSettings {
  std::vector<int> hidden = {64, 32};  ///< The widths of the layers; none for a linear model.
  int networks = 6;
  int steps = 20'000;
  u64 seed = 0;
};

/// Mostly the loss is on differences of log time within a group, with the fastest schedules
/// counting most, so the model learns to rank. A small part keeps its times calibrated.
Model train(const std::vector<ExampleGroup>& groups, const TrainingSettings& settings);

}  // namespace redtune
