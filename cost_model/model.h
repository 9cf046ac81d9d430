#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "cost_model/features.h"

namespace redtune {

struct Ensemble;

struct Prediction {
  double time_us = 0;
  double deviation = 0;  ///< Of the time's logarithm.
};

/// Predicts a schedule's time at its domain's typical point: each kernel's analytical estimate,
/// times a learned correction. Copies share their weights, and threads may share a model.
class Model {
 public:
  /// The analytical estimate alone.
  Model() = default;
  explicit Model(std::shared_ptr<const Ensemble> ensemble) : ensemble_(std::move(ensemble)) {}

  /// Trained on an H100.
  static const Model& shipped();
  /// Throws InputError.
  static Model decode(std::string_view text);
  std::string encode() const;

  Prediction predict(const std::vector<KernelFeatures>& kernels) const;
  Prediction predict(const Schedule& schedule) const { return predict(features_of(schedule)); }

 private:
  std::shared_ptr<const Ensemble> ensemble_;
};

}  // namespace redtune
