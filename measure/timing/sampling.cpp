#include "measure/timing/sampling.h"

#include <algorithm>

namespace redtune {
namespace {

// Processes take turns of about 2 ms on a GPU.
constexpr double kWithinOneTurnUs = 1'000;
constexpr double kShortestWatchUs = 5'000;
constexpr double kLongestWatchUs = 50'000;

}  // namespace

void check_unshared(double replay_us, const Watch& watch) {
  if (replay_us > kWithinOneTurnUs &&
      watch(std::clamp(replay_us, kShortestWatchUs, kLongestWatchUs)))
    throw Disturbed(true);
}

std::vector<double> sample_times(const std::vector<std::function<double()>>& timers,
                                 const Sampling& sampling, const Watch& watch) {
  constexpr int kMostRounds = 4;
  // A graph's first replay includes its upload, so it never counts by itself.
  std::vector<double> times;
  for (const auto& timer : timers) times.push_back(timer());
  if (std::ranges::min(times) > sampling.hopeless_us) {
    for (size_t i = 0; i < timers.size(); ++i) times[i] = std::min(times[i], timers[i]());
  }

  bool steady = std::ranges::min(times) > sampling.hopeless_us;
  std::vector<double> fastest = times;
  for (int round = 0; !steady; ++round) {
    if (round == kMostRounds) throw Disturbed(watch(kLongestWatchUs));
    std::vector<std::vector<double>> samples(timers.size());
    for (int replay = 0; replay < sampling.replays; ++replay) {
      for (size_t i = 0; i < timers.size(); ++i) samples[i].push_back(timers[i]());
    }
    steady = true;
    for (size_t i = 0; i < timers.size(); ++i) {
      std::ranges::sort(samples[i]);
      times[i] = samples[i][(sampling.replays - 1) / 2];
      fastest[i] = std::min(fastest[i], samples[i].front());
      steady &= times[i] <= sampling.most_spread * fastest[i];
    }
  }
  check_unshared(std::ranges::max(times), watch);
  return times;
}

bool Patience::allows_another(int repeats, Clock::time_point now) {
  if (last_seen_ + limit_ < now) first_seen_ = now;
  last_seen_ = now;
  return repeats == 0 || now < first_seen_ + limit_;
}

}  // namespace redtune
