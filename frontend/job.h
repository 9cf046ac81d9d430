// The front end's entry: from a job file, or a stored definition, to workloads.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "ir/workload.h"

namespace redtune {

/// Errors are InputErrors that name the file and the workload, and point at the place.
std::vector<Workload> read_job(const std::filesystem::path& path);
std::vector<Workload> parse_job(std::string_view text);

/// One workload from its JSON text, such as a stored definition.
Workload parse_workload(const std::string& name, std::string_view definition);

}  // namespace redtune
