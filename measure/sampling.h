#pragma once

#include <functional>
#include <vector>

#include "ir/error.h"

namespace redtune {

/// The times would not settle, as when another process shares the GPU.
class Disturbed : public WorkError {
 public:
  Disturbed() : WorkError("its times would not settle; is another process using the GPU?") {}
};

struct Sampling {
  int replays = 1;
  double hopeless_us = 0;     ///< If all are slower than this twice over, sampling stops there.
  double most_spread = 1.25;  ///< Of a median over the fastest sample.
};

/// The median time of each timer. They take turns, and the whole round is repeated while a median
/// lies far above its fastest sample. Throws Disturbed if that does not end.
std::vector<double> sample_times(const std::vector<std::function<double()>>& timers,
                                 const Sampling& sampling);

}  // namespace redtune
