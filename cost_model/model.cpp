#include "cost_model/model.h"

#include <fmt/ranges.h>

#include <cmath>

#include "cost_model/network.h"
#include "ir/stored/json.h"
#include "support/error.h"
#include "support/json_fields.h"

namespace redtune {
namespace {

constexpr const char* kFormat = "redtune-model";
constexpr double kAnalyticalDeviation = 0.15;
constexpr double kLeastDeviation = 0.025;
constexpr float kLargestCorrection = 4;

using Rows = std::vector<std::vector<float>>;

Eigen::MatrixXf matrix_of(const Json& json, Eigen::Index columns) {
  const Rows rows = json.get<Rows>();
  Eigen::MatrixXf matrix(rows.size(), columns);
  for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
    if (std::ssize(rows[i]) != columns) throw InputError("the model's layers do not fit together");
    matrix.row(i) = Eigen::Map<const Eigen::RowVectorXf>(rows[i].data(), columns);
  }
  if (!matrix.allFinite()) throw InputError("the model's weights are not finite");
  return matrix;
}

std::string text_of(const Eigen::MatrixXf& matrix) {
  std::vector<std::string> rows;
  for (const auto& row : matrix.rowwise())
    rows.push_back(fmt::format("[{:.4g}]", fmt::join(row.begin(), row.end(), ",")));
  return fmt::format("[{}]", fmt::join(rows, ",\n"));
}

Ensemble ensemble_of(const Json& json) {
  const Eigen::Index features = std::ssize(json.at("mean").at(0));
  Ensemble ensemble{matrix_of(json["mean"], features).row(0),
                    matrix_of(Json::array({json.at("scale").at(0)}), features).row(0),
                    {},
                    json["features"].get<int>()};
  for (const Json& layers : json.at("networks")) {
    Network& network = ensemble.networks.emplace_back();
    Eigen::Index width = features;
    for (const Json& layer : layers)
      width = network.layers.emplace_back(matrix_of(layer, width + 1)).rows();
    if (width != 1 || layers.empty()) throw InputError("a network must end in one output");
  }
  if (ensemble.networks.empty()) throw InputError("the model has no network");
  return ensemble;
}

}  // namespace

const Model& Model::shipped() {
  static const Model kModel = decode(
#include "embedded/h100.json.inc"
  );
  return kModel;
}

Model Model::decode(std::string_view text) {
  try {
    const Json json = parse_json(text);
    if (json.at("format") != kFormat) throw InputError("not a redtune model");
    if (!Range{1, kFeatureVersion}.contains(json.at("features").get<i64>())) {
      throw InputError(
          "the model is for version {} of the features, and {} is the latest; train it again",
          json["features"].dump(), kFeatureVersion);
    }
    if (!json.contains("networks")) return {};
    return Model(std::make_shared<const Ensemble>(ensemble_of(json)));
  } catch (const Json::exception& error) {
    throw InputError("not a redtune model: {}", cause_of(error));
  }
}

std::string Model::encode() const {
  const std::string head = fmt::format(R"("format": "{}", "features": {})", kFormat,
                                       ensemble_ ? ensemble_->version : kFeatureVersion);
  if (!ensemble_) return "{" + head + "}\n";
  std::vector<std::string> networks;
  for (const Network& network : ensemble_->networks) {
    std::vector<std::string> layers;
    for (const Eigen::MatrixXf& layer : network.layers) layers.push_back(text_of(layer));
    networks.push_back(fmt::format("[{}]", fmt::join(layers, ",\n")));
  }
  return fmt::format("{{{},\n\"mean\": {},\n\"scale\": {},\n\"networks\": [\n{}]}}\n", head,
                     text_of(ensemble_->mean.transpose()), text_of(ensemble_->scale.transpose()),
                     fmt::join(networks, ",\n"));
}

Prediction Model::predict(const std::vector<KernelFeatures>& kernels) const {
  Eigen::RowVectorXf estimates(kernels.size());
  Eigen::RowVectorXf described(kernels.size());
  for (Eigen::Index k = 0; k < estimates.size(); ++k) {
    estimates(k) = static_cast<float>(kernels[k].estimate_us);
    described(k) = ensemble_ && kernels[k].described_since <= ensemble_->version ? 1 : 0;
  }
  if (described.isZero()) return {estimates.sum(), kAnalyticalDeviation};

  Eigen::MatrixXf inputs(ensemble_->mean.size(), kernels.size());
  for (Eigen::Index k = 0; k < inputs.cols(); ++k) {
    const i64 given = ensemble_->version == 1 ? kFeaturesOfVersion1 : std::ssize(kernels[k].values);
    if (given != inputs.rows())
      throw InputError("the model takes {} features, not {}", inputs.rows(), given);
    inputs.col(k) = ensemble_->standardised(kernels[k]);
  }
  Eigen::ArrayXd logs(ensemble_->networks.size());
  for (Eigen::Index n = 0; n < logs.size(); ++n) {
    const Eigen::ArrayXXf corrections =
        ensemble_->networks[n].activations(inputs).back().array() * described.array();
    logs(n) = std::log(
        (corrections.max(-kLargestCorrection).min(kLargestCorrection).exp() * estimates.array())
            .sum());
  }
  const double mean = logs.mean();
  // Far from its training data a network may promise the impossible. There the estimate ranks.
  constexpr double kEstimatesShare = 0.02;
  const double least = kernels[0].least_us + kEstimatesShare * estimates.sum();
  return {std::max(std::exp(mean), least),
          std::hypot(described.isOnes() ? kLeastDeviation : kAnalyticalDeviation,
                     std::sqrt((logs - mean).square().mean()))};
}

}  // namespace redtune
