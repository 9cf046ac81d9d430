// The learner behind Model. Only this folder includes it, which keeps Eigen private.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "cost_model/features.h"

namespace redtune {

/// A small perceptron that says by what factor, as a logarithm, a kernel's estimate is off.
struct Network {
  /// The last column of each holds its biases.
  std::vector<Eigen::MatrixXf> layers;

  /// The inputs of each layer and then the outputs, with one column for each column of `inputs`.
  std::vector<Eigen::MatrixXf> activations(Eigen::MatrixXf inputs) const {
    std::vector<Eigen::MatrixXf> all = {std::move(inputs)};
    for (const Eigen::MatrixXf& layer : layers) {
      const Eigen::Index width = layer.cols() - 1;
      Eigen::MatrixXf next = (layer.leftCols(width) * all.back()).colwise() + layer.col(width);
      if (&layer != &layers.back()) next = next.cwiseMax(0);
      all.push_back(std::move(next));
    }
    return all;
  }
};

/// Networks that were trained apart. Where they disagree, the model is uncertain.
struct Ensemble {
  Eigen::VectorXf mean;
  Eigen::VectorXf scale;
  std::vector<Network> networks;
  int version = kFeatureVersion;  ///< Of its features.

  /// Features far outside those of training are held at the edge.
  Eigen::VectorXf standardised(const KernelFeatures& kernel) const {
    constexpr float kEdge = 5;
    const Eigen::Map<const Eigen::VectorXf> values(kernel.values.data(), mean.size());
    return (values - mean).cwiseProduct(scale).cwiseMax(-kEdge).cwiseMin(kEdge);
  }
};

}  // namespace redtune
