#include <fmt/ranges.h>

#include "cost_model/surrogate.h"
#include "cost_model/training.h"
#include "search/strategy/strategy.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

/// Times that follow a law of their own: the estimate, doubled where a block has many threads.
ExampleGroup examples_for(const std::string& type) {
  const Workload w = workload("x: " + type, "y = sum(x, axis=1)");
  Space space = space_of(w);
  Random random(1);
  ExampleGroup group;
  while (group.size() < 60) {
    const Schedule schedule = space.sample(random).schedule;
    group.push_back({features_of(schedule), Model().predict(schedule).time_us *
                                                (schedule.kernels[0].threads() > 128 ? 2 : 1)});
  }
  return group;
}

double mean_error(const Model& model, const ExampleGroup& group) {
  double sum = 0;
  for (const Example& example : group)
    sum += std::abs(std::log(model.predict(example.kernels).time_us / example.time_us));
  return sum / static_cast<double>(group.size());
}

TEST(Training, LearnsWhatTheEstimateMissesAndSurvivesItsFile) {
  const Model model = train({examples_for("f32[4096, 1024]"), examples_for("f32[2048, 4096]"),
                             examples_for("f32[8192, 512]")},
                            {.hidden = {16}, .networks = 2, .steps = 1500});
  const ExampleGroup unseen = examples_for("f32[4096, 2048]");
  EXPECT_GT(mean_error(Model(), unseen), 0.25);
  EXPECT_LT(mean_error(model, unseen), mean_error(Model(), unseen) / 2);
  EXPECT_NEAR(mean_error(Model::decode(model.encode()), unseen), mean_error(model, unseen), 0.005);
}

TEST(ModelFile, OtherVersionsAndDamageAreRefused) {
  EXPECT_THAT(input_error([] { Model::decode(R"({"format": "redtune-model", "features": 99})"); }),
              HasSubstr("train it again"));
  EXPECT_THROW(Model::decode(Model::shipped().encode().substr(0, 30)), InputError);
}

TEST(ModelFile, OneOfTheFirstVersionCorrectsOnlyTheKernelsThatItKnew) {
  constexpr size_t kFirstFeatures = 76;
  const std::vector<double> zeros(kFirstFeatures);
  std::vector<double> doubling = zeros;
  doubling.push_back(std::log(2));
  const Model old = Model::decode(fmt::format(
      R"({{"format": "redtune-model", "features": 1, "mean": [{0}], "scale": [{0}],
           "networks": [[[{1}]]]}})",
      zeros, doubling));
  for (const auto& [line, factor] : {std::pair("y = sum(x, 1)", 2), {"y = cumsum(x, 1)", 1}}) {
    const Workload w = workload("x: f32[4096, 1024]", line);
    const Schedule schedule = space_of(w).usual().schedule;
    EXPECT_NEAR(old.predict(schedule).time_us / Model().predict(schedule).time_us, factor, 1e-3);
  }
}

TEST(ModelFile, OneThatLacksFeaturesOfItsVersionIsRefused) {
  const Workload w = workload("x: f32[4096, 1024]", "y = sum(x, 1)");
  for (const int version : {1, kFeatureVersion}) {
    const Model model = Model::decode(fmt::format(
        R"({{"format": "redtune-model", "features": {}, "mean": [[0]], "scale": [[1]],
             "networks": [[[[1, 0]]]]}})",
        version));
    EXPECT_THAT(input_error([&] { model.predict(space_of(w).usual().schedule); }),
                HasSubstr("takes 1 features"));
  }
}

TEST(ShippedModel, SplitsAFullReductionOnEveryTarget) {
  const Workload w = workload("x: f32[16777216]", "y = sum(x)");
  for (const char* gpu : {"h100", "h200", "a100", "l4", "t4", "b200"}) {
    Space space = space_of(w, gpu);
    const Schedule best = space.build(exactly(first_pick(space, Model::shipped()))).schedule;
    EXPECT_GE(best.kernels[0].swept.grid.constant_term(), target(gpu).sm_count / 4) << gpu;
    const double at_peak_us = 4.0 * 16777216 / target(gpu).bandwidth_gbs / 1000;
    EXPECT_THAT(Model::shipped().predict(best).time_us / at_peak_us,
                testing::AllOf(testing::Gt(0.9), testing::Lt(1.7)))
        << gpu;
  }
}

TEST(Surrogate, LearnsFromTheJobsOwnTrials) {
  const auto config = [](i64 warps, const char* combine) {
    return Config{{"warp_num", warps}, {"grid_combine", combine}};
  };
  const std::vector<Config> configs = {config(2, "cluster"), config(4, "cluster"),
                                       config(2, "none"),    config(4, "none"),
                                       config(8, "cluster"), config(8, "none")};
  const auto sample = [&](size_t i, double predicted, double time) {
    return Observation{&configs[i], {predicted, 0.1}, time};
  };
  const std::vector<Observation> untried = {sample(4, 10, 0), sample(5, 10.2, 0)};
  EXPECT_THAT(most_promising({}, untried, 1, 0), ElementsAre(0));
  const std::vector<Observation> tried = {sample(0, 10, 13), sample(1, 10, 13), sample(2, 10, 10),
                                          sample(3, 10, 10)};
  EXPECT_THAT(most_promising(tried, untried, 1, 0), ElementsAre(1));
}

}  // namespace
}  // namespace redtune::test
