#pragma once

#include <vector>

#include "ir/schedule/schedule.h"

namespace redtune {

/// Each version adds features after those of the one before, so that older models still serve.
/// They would not if a feature, or the analytical estimate under them, changed its meaning.
inline constexpr int kFeatureVersion = 2;
inline constexpr i64 kFeaturesOfVersion1 = 76;

/// One kernel as the learned model sees it. Sizes are relative to the target's figures where they
/// can be, so that a model of one GPU says something about another.
struct KernelFeatures {
  double estimate_us = 0;
  double least_us = 0;  ///< What its bytes take at the peak rate, if they must come from DRAM.
  std::vector<float> values;
  int described_since = 1;  ///< An older model leaves this kernel's estimate uncorrected.
};

std::vector<KernelFeatures> features_of(const Schedule& schedule);

}  // namespace redtune
