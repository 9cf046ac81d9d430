#include "measure/sampling.h"

#include <algorithm>

namespace redtune {

std::vector<double> sample_times(const std::vector<std::function<double()>>& timers,
                                 const Sampling& sampling) {
  constexpr int kMostRounds = 4;
  // A graph's first replay includes its upload, so it never counts by itself.
  std::vector<double> times;
  for (const auto& timer : timers) times.push_back(timer());
  if (std::ranges::min(times) > sampling.hopeless_us) {
    for (size_t i = 0; i < timers.size(); ++i) times[i] = std::min(times[i], timers[i]());
    if (std::ranges::min(times) > sampling.hopeless_us) return times;
  }

  std::vector<double> fastest = times;
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<std::vector<double>> samples(timers.size());
    for (int replay = 0; replay < sampling.replays; ++replay) {
      for (size_t i = 0; i < timers.size(); ++i) samples[i].push_back(timers[i]());
    }
    bool steady = true;
    for (size_t i = 0; i < timers.size(); ++i) {
      std::ranges::sort(samples[i]);
      times[i] = samples[i][(sampling.replays - 1) / 2];
      fastest[i] = std::min(fastest[i], samples[i].front());
      steady &= times[i] <= sampling.most_spread * fastest[i];
    }
    if (steady) return times;
  }
  throw Disturbed();
}

}  // namespace redtune
