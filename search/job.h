// Spreads a job's workloads over GPUs.
#pragma once

#include <functional>
#include <vector>

#include "search/tune.h"

namespace redtune {

/// Tunes every workload, spread over one context for each GPU. A workload that fails
/// gets an outcome with its error, and the others go on. `finished` is called from other threads,
/// and once more for a workload that gets the job's spare time.
std::vector<Outcome> tune_job(const std::vector<Workload>& workloads,
                              const std::vector<TuneContext>& gpus, const TuneOptions& options,
                              const std::function<void(const Outcome&)>& finished);

}  // namespace redtune
