// Telling a kernel's time from the doings of other processes on the GPU.
#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "support/error.h"

namespace redtune {

/// Times that cannot be trusted.
class Disturbed : public WorkError {
 public:
  explicit Disturbed(bool shared)
      : WorkError("{}", shared ? "another process is using the GPU" : "its times would not settle"),
        shared_(shared) {}

  /// Whether another process was seen, so that waiting may help.
  bool is_shared() const { return shared_; }

 private:
  bool shared_;
};

struct Sampling {
  int replays = 1;
  double hopeless_us = 0;     ///< If all are slower than this twice over, sampling stops there.
  double most_spread = 1.25;  ///< Of a median over the fastest sample.
};

/// Whether another process had turns on the GPU within the next so many microseconds.
using Watch = std::function<bool(double)>;

/// A steady load slows every replay that outlasts one turn alike, so such times never scatter.
/// After a replay that long, this watches the GPU, and throws Disturbed if it is shared.
void check_unshared(double replay_us, const Watch& watch);

/// The median time of each timer's replays. They take turns, and the whole round is repeated while
/// a median lies far above its fastest sample. Throws Disturbed if that does not end, or if
/// check_unshared does.
std::vector<double> sample_times(const std::vector<std::function<double()>>& timers,
                                 const Sampling& sampling, const Watch& watch);

/// Decides how often to repeat a trial that another process disturbed. A process that stays holds
/// the job up once, not at every trial.
class Patience {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Patience(Clock::duration limit) : limit_(limit) {}

  /// The GPU was found shared `now`, in a trial that has had so many `repeats`.
  bool allows_another(int repeats, Clock::time_point now);

 private:
  Clock::duration limit_;
  Clock::time_point first_seen_ = Clock::time_point::min();
  Clock::time_point last_seen_ = Clock::time_point::min();
};

}  // namespace redtune
