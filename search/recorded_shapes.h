// Reads the file of launch counts that the runtime writes under `REDTUNE_RECORD`.
#pragma once

#include <filesystem>
#include <vector>

#include "ir/workload.h"
#include "search/options.h"

namespace redtune {

/// Adds up the counts of the given workloads. A line that is not JSON is skipped with a warning,
/// since a full disk or a killed writer can tear one. Throws InputError if the file is no such
/// record at all, or if a whole line does not fit its workload.
RecordedShapes read_shapes(const std::filesystem::path& path,
                           const std::vector<Workload>& workloads,
                           const Warn& warn = ignore_warning);

}  // namespace redtune
