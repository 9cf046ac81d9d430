// The JSON table: schedules as text, to review, to keep under version control, and to import.
#pragma once

#include "ir/stored/json.h"
#include "ir/workload.h"

namespace redtune {

std::string encode_json_table(const std::vector<Table>& tables);

/// Tables without plans or cubins. Throws InputError unless each one's buckets cover its dims.
std::vector<Table> decode_json_table(const Json& json, const DefinitionReader& read_definition);

}  // namespace redtune
