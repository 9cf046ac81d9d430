#include "cost_model/surrogate.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace redtune {
namespace {

constexpr double kNoise = 0.006;  // Of the logarithm of a time.
constexpr double kPerDoubling = 0.17;
constexpr double kPerSwitch = 0.4;
constexpr double kLaterKernels = 0.3;

/// One column a sample. The L1 distance between two columns says how unlike their schedules are.
Eigen::MatrixXd embed(const std::vector<const Observation*>& samples) {
  const auto key = [](const std::string& name, const Choice& choice) {
    return std::holds_alternative<i64>(choice) ? name : name + "=" + to_string(choice);
  };
  std::map<std::string, Eigen::Index> rows;
  for (const Observation* sample : samples) {
    for (const auto& [name, choice] : *sample->config)
      rows.emplace(key(name, choice), rows.size() + 1);
  }
  Eigen::MatrixXd points = Eigen::MatrixXd::Zero(std::ssize(rows) + 1, std::ssize(samples));
  for (Eigen::Index i = 0; i < points.cols(); ++i) {
    points(0, i) = std::log(samples[i]->prediction.time_us);
    for (const auto& [name, choice] : *samples[i]->config) {
      const i64* number = std::get_if<i64>(&choice);
      const double weight = is_minor(name) ? kLaterKernels : 1;
      points(rows[key(name, choice)], i) =
          weight * (number != nullptr ? kPerDoubling * std::log2(static_cast<double>(*number))
                                      : kPerSwitch / 2);
    }
  }
  return points;
}

/// The posterior over all samples at once, updated by one observation at a time.
class Posterior {
 public:
  Posterior(const std::vector<const Observation*>& samples, Eigen::Index observations)
      : points_(embed(samples)),
        factors_(points_.cols(), observations),
        mean_(Eigen::VectorXd::Zero(points_.cols())),
        prior_(Eigen::ArrayXd::NullaryExpr(
            points_.cols(), [&](Eigen::Index i) { return samples[i]->prediction.deviation; })),
        variance_(prior_.square()) {}

  double mean(Eigen::Index i) const { return mean_(i); }
  double deviation(Eigen::Index i) const { return std::sqrt(std::max(variance_(i), 0.0)); }

  void observe(Eigen::Index i, double value) {
    const Eigen::ArrayXd distance =
        (points_.colwise() - points_.col(i)).cwiseAbs().colwise().sum().transpose();
    const Eigen::VectorXd prior = prior_(i) * prior_ * (-distance).exp();
    const double scale = std::sqrt(variance_(i) + kNoise * kNoise);
    factors_.col(count_) =
        (prior - factors_.leftCols(count_) * factors_.row(i).head(count_).transpose()) / scale;
    mean_ += factors_.col(count_) * ((value - mean_(i)) / scale);
    variance_ -= factors_.col(count_).cwiseAbs2();
    ++count_;
  }

 private:
  Eigen::MatrixXd points_;
  Eigen::MatrixXd factors_;
  Eigen::VectorXd mean_;
  Eigen::ArrayXd prior_;  ///< Deviations.
  Eigen::VectorXd variance_;
  Eigen::Index count_ = 0;
};

}  // namespace

std::vector<size_t> most_promising(std::span<const Observation> tried,
                                   std::span<const Observation> untried, size_t count,
                                   double daring) {
  count = std::min(count, untried.size());
  std::vector<const Observation*> all;
  for (const std::span<const Observation> samples : {untried, tried}) {
    for (const Observation& sample : samples) all.push_back(&sample);
  }
  Posterior posterior(all, static_cast<Eigen::Index>(tried.size() + count));

  // How bad the worst candidates are says little about the best, so their errors are capped.
  std::vector<double> errors;
  for (const Observation& sample : tried)
    errors.push_back(std::log(sample.time_us / sample.prediction.time_us));
  std::vector<double> sorted = errors;
  std::ranges::sort(sorted);
  const double typical = sorted.empty() ? 0 : sorted[sorted.size() / 3];
  for (Eigen::Index i = 0; i < std::ssize(tried); ++i)
    posterior.observe(std::ssize(untried) + i,
                      std::min(errors[i] - typical, 3 * tried[i].prediction.deviation));

  std::vector<size_t> picks;
  while (picks.size() < count) {
    Eigen::Index best = -1;
    double lowest = 0;
    for (Eigen::Index i = 0; i < std::ssize(untried); ++i) {
      const double promise = std::log(untried[i].prediction.time_us) + posterior.mean(i) -
                             daring * posterior.deviation(i);
      if ((best >= 0 && promise >= lowest) || std::ranges::count(picks, static_cast<size_t>(i)) > 0)
        continue;
      best = i;
      lowest = promise;
    }
    picks.push_back(best);
    posterior.observe(best, posterior.mean(best));
  }
  return picks;
}

}  // namespace redtune
