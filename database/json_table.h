// The JSON table: schedules as text, to review, to keep under version control, and to import.
#pragma once

#include <functional>

#include "ir/stored/json.h"
#include "ir/workload.h"

namespace redtune {

std::string encode_json_table(const std::vector<Table>& tables);

/// Builds a workload from its name and definition.
using DefinitionReader = std::function<Workload(const std::string&, std::string_view)>;

/// Tables without plans or cubins. Throws InputError unless each one's buckets cover its dims.
std::vector<Table> decode_json_table(const Json& json, const DefinitionReader& read_definition);

}  // namespace redtune
