#pragma once

#include <algorithm>
#include <vector>

#include "ir/schedule/schedule.h"

namespace redtune {

/// Changes whenever a feature, or the analytical estimate under them, is added or changes meaning.
/// A model serves only the version that it was trained on.
inline constexpr int kFeatureVersion = 1;

/// One kernel as the learned model sees it. Sizes are relative to the target's figures where they
/// can be, so that a model of one GPU says something about another.
struct KernelFeatures {
  double estimate_us = 0;
  double least_us = 0;  ///< What its bytes take at the peak rate, if they must come from DRAM.
  std::vector<float> values;
  /// The values say nothing of scans, lists and runs, so for those the estimate stands uncorrected.
  bool is_described = true;
};

std::vector<KernelFeatures> features_of(const Schedule& schedule);

/// Whether a model can learn from the time of these kernels together.
inline bool are_described(const std::vector<KernelFeatures>& kernels) {
  return std::ranges::all_of(kernels, &KernelFeatures::is_described);
}

}  // namespace redtune
