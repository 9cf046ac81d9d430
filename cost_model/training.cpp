#include "cost_model/training.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <numbers>
#include <random>

#include "cost_model/network.h"
#include "support/error.h"

namespace redtune {
namespace {

using Eigen::Index;
using Eigen::MatrixXf;

constexpr int kContestsInAStep = 8;
constexpr int kExamplesOfAContest = 16;
constexpr float kLearningRate = 3e-3F;
constexpr float kWeightDecay = 0.1F;
constexpr float kCalibration = 0.2F;
constexpr float kHuberDelta =
    0.01F;  ///< Errors below this count squared, and larger ones linearly.
constexpr double kLeastWeight = 0.08;

/// An example, ready for the networks.
struct Case {
  MatrixXf inputs;
  Eigen::RowVectorXf estimates;
  float log_time = 0;
  float weight = 0;
};
using Cases = std::vector<std::vector<Case>>;

void standardise(const std::vector<ExampleGroup>& groups, Ensemble& ensemble) {
  std::vector<const KernelFeatures*> all;
  for (const ExampleGroup& group : groups) {
    for (const Example& example : group) {
      for (const KernelFeatures& kernel : example.kernels) all.push_back(&kernel);
    }
  }
  if (all.empty()) throw InputError("there are no measured trials to train on");
  MatrixXf values(all[0]->values.size(), all.size());
  for (Index i = 0; i < values.cols(); ++i)
    values.col(i) = Eigen::Map<const Eigen::VectorXf>(all[i]->values.data(), values.rows());
  ensemble.mean = values.rowwise().mean();
  const Eigen::ArrayXf variance =
      (values.colwise() - ensemble.mean).array().square().rowwise().mean();
  ensemble.scale = (variance + 0.04F).rsqrt();
}

Cases cases_of(const std::vector<ExampleGroup>& groups, const Ensemble& ensemble) {
  Cases cases;
  for (const ExampleGroup& group : groups) {
    if (group.empty()) continue;
    const double best = std::ranges::min_element(group, {}, &Example::time_us)->time_us;
    cases.emplace_back();
    for (const Example& example : group) {
      const Index count = std::ssize(example.kernels);
      Case& next = cases.back().emplace_back(
          Case{MatrixXf(ensemble.mean.size(), count), Eigen::RowVectorXf(count),
               static_cast<float>(std::log(example.time_us)),
               static_cast<float>(std::max(kLeastWeight, std::pow(best / example.time_us, 3)))});
      for (Index k = 0; k < count; ++k) {
        next.inputs.col(k) = ensemble.standardised(example.kernels[k]);
        next.estimates(k) = static_cast<float>(example.kernels[k].estimate_us);
      }
    }
  }
  return cases;
}

/// Trains one network by AdamW.
class Trainer {
 public:
  Trainer(const Cases& cases, std::vector<int> widths, u64 seed) : cases_(cases), random_(seed) {
    Index before = cases[0][0].inputs.rows();
    widths.push_back(1);
    for (const int width : widths) {
      const float limit = std::sqrt((width == 1 ? 0.01F : 3) / static_cast<float>(before));
      network_.layers.emplace_back(MatrixXf::NullaryExpr(width, before + 1, [&] {
        return limit * (static_cast<float>(random_() >> 40) * 0x1p-23F - 1);
      }));
      momentum_.emplace_back(MatrixXf::Zero(width, before + 1));
      before = width;
    }
    power_ = momentum_;
  }

  Network run(int steps) && {
    for (int step = 0; step < steps; ++step) {
      const float progress = static_cast<float>(step) / static_cast<float>(steps);
      learn(draw(), kLearningRate * std::min(1.0F, 50 * progress) *
                        (1 + std::cos(std::numbers::pi_v<float> * progress)) / 2);
    }
    return std::move(network_);
  }

 private:
  std::vector<const Case*> draw() {
    std::vector<const Case*> batch;
    for (int i = 0; i < kContestsInAStep; ++i) {
      // The longer of two, since a longer group holds more to learn from.
      const auto* group = &cases_[random_() % cases_.size()];
      const auto* other = &cases_[random_() % cases_.size()];
      if (other->size() > group->size()) group = other;
      for (int j = 0; j < kExamplesOfAContest; ++j)
        batch.push_back(&(*group)[random_() % group->size()]);
    }
    return batch;
  }

  /// The slope of the loss in each example's predicted log time.
  static Eigen::ArrayXf slopes(const Eigen::ArrayXf& errors, const Eigen::ArrayXf& weights) {
    const auto softened = [](const auto& e) { return (e / kHuberDelta).max(-1).min(1).eval(); };
    Eigen::ArrayXf result = kCalibration * weights * softened(errors);
    for (Index i = 0; i < errors.size(); ++i) {
      const Index first = i / kExamplesOfAContest * kExamplesOfAContest;
      const auto rivals = weights.segment(first, kExamplesOfAContest);
      const Eigen::ArrayXf gaps = errors(i) - errors.segment(first, kExamplesOfAContest);
      result(i) += weights(i) * (rivals * softened(gaps)).sum() / rivals.sum();
    }
    return result;
  }

  void learn(const std::vector<const Case*>& batch, float rate) {
    std::vector<Index> starts = {0};
    for (const Case* each : batch) starts.push_back(starts.back() + each->inputs.cols());
    MatrixXf inputs(batch[0]->inputs.rows(), starts.back());
    for (size_t i = 0; i < batch.size(); ++i)
      inputs.middleCols(starts[i], batch[i]->inputs.cols()) = batch[i]->inputs;
    const std::vector<MatrixXf> activations = network_.activations(std::move(inputs));

    // A kernel's share of its schedule's time is the slope of the log time in its correction.
    MatrixXf slope = activations.back().array().min(10).exp();
    Eigen::ArrayXf errors(batch.size());
    Eigen::ArrayXf weights(batch.size());
    const auto own = [&](Index i) {
      return slope.middleCols(starts[i], starts[i + 1] - starts[i]);
    };
    for (Index i = 0; i < errors.size(); ++i) {
      own(i).array() *= batch[i]->estimates.array();
      const float total = own(i).sum();
      own(i) /= total;
      errors(i) = std::log(total) - batch[i]->log_time;
      weights(i) = batch[i]->weight;
    }
    const Eigen::ArrayXf of_examples = slopes(errors, weights);
    for (Index i = 0; i < errors.size(); ++i) own(i) *= of_examples(i);

    for (size_t l = network_.layers.size(); l-- > 0;) {
      const MatrixXf& layer = network_.layers[l];
      MatrixXf gradient(layer.rows(), layer.cols());
      gradient << slope * activations[l].transpose(), slope.rowwise().sum();
      if (l > 0) {
        const MatrixXf back = layer.leftCols(layer.cols() - 1).transpose() * slope;
        slope = (activations[l].array() > 0).select(back, 0);
      }
      descend(l, gradient, rate);
    }
  }

  void descend(size_t l, const MatrixXf& gradient, float rate) {
    // The small constants keep a dead unit's moments from becoming subnormal, which is slow.
    momentum_[l].array() += 0.1F * (gradient.array() + 1e-12F - momentum_[l].array());
    power_[l].array() += 0.01F * (gradient.array().square() + 1e-12F - power_[l].array());
    network_.layers[l].array() -= rate * (momentum_[l].array() * power_[l].array().rsqrt() +
                                          kWeightDecay * network_.layers[l].array());
  }

  const Cases& cases_;
  std::mt19937_64 random_;
  Network network_;
  std::vector<MatrixXf> momentum_;
  std::vector<MatrixXf> power_;
};

}  // namespace

Model train(const std::vector<ExampleGroup>& groups, const TrainingSettings& settings) {
  auto ensemble = std::make_shared<Ensemble>();
  standardise(groups, *ensemble);
  const Cases cases = cases_of(groups, *ensemble);
  std::vector<std::future<Network>> running;
  for (int n = 0; n < settings.networks; ++n) {
    running.push_back(std::async(std::launch::async, [&, n] {
      return Trainer(cases, settings.hidden, (settings.seed << 16) + n).run(settings.steps);
    }));
  }
  for (std::future<Network>& network : running) ensemble->networks.push_back(network.get());
  return Model(std::move(ensemble));
}

}  // namespace redtune
