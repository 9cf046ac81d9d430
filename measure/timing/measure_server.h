// The worker process that runs kernels for a MeasureClient.
#pragma once

#include "ir/workload.h"

namespace redtune {

[[noreturn]] void serve_measurements(const DefinitionReader& parse);

}  // namespace redtune
