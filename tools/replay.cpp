#include "tools/replay.h"

#include <algorithm>

namespace redtune {
namespace {

size_t differences(const Config& a, const Config& b) {
  return std::ranges::count_if(a, [&](const auto& decision) {
    const auto other = b.find(decision.first);
    return other == b.end() || other->second != decision.second;
  });
}

class RecordedConfigs final : public ConfigSource {
 public:
  explicit RecordedConfigs(const std::vector<Proposal>& all) : all_(all) {}

  std::optional<Proposal> draw(Random& random) override { return all_[pick(random, all_.size())]; }

  std::optional<Proposal> nearest(const Config& config) override {
    return *std::ranges::min_element(
        all_, {}, [&](const Proposal& p) { return differences(config, p.config); });
  }

  std::vector<Proposal> neighbours(const Config& config, Random& /*random*/) override {
    std::vector<Proposal> found;
    std::ranges::copy_if(all_, std::back_inserter(found),
                         [&](const Proposal& p) { return differences(config, p.config) <= 2; });
    return found;
  }

  std::optional<Proposal> next() override {
    return next_ < all_.size() ? std::optional(all_[next_++]) : std::nullopt;
  }

 private:
  const std::vector<Proposal>& all_;
  size_t next_ = 0;
};

}  // namespace

Replay::Replay(const Record& record, const Model& model)
    : times_(record.trials.begin(), record.trials.end()) {
  const ExampleGroup group = examples_of(record);
  for (size_t i = 0; i < group.size(); ++i)
    proposals_.push_back({record.trials[i].first, model.predict(group[i].kernels)});
  // Trials were recorded as a search converged, so their order would hint at the fastest.
  std::ranges::sort(proposals_, {}, &Proposal::config);
}

std::vector<double> Replay::regrets(const StrategySettings& settings, size_t measurements) const {
  constexpr size_t kBatch = 4;
  const double best =
      std::ranges::min_element(times_, {}, [](const auto& p) { return p.second; })->second;
  RecordedConfigs source(proposals_);
  const std::unique_ptr<Strategy> strategy = make_strategy(source, settings);
  std::vector<Observation> tried;
  std::vector<double> regrets;
  while (regrets.size() < measurements) {
    const std::vector<Proposal> picks = strategy->propose(tried, tried.empty() ? 1 : kBatch);
    if (picks.empty()) regrets.push_back(regrets.back());
    for (const Proposal& proposal : picks) {
      const auto& [config, time_us] = *times_.find(proposal.config);
      tried.push_back({&config, proposal.prediction, time_us});
      regrets.push_back(regrets.empty() ? time_us / best
                                        : std::min(regrets.back(), time_us / best));
    }
  }
  regrets.resize(measurements);
  return regrets;
}

}  // namespace redtune
