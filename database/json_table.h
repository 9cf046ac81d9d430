// The JSON table: schedules as text, to review, to keep under version control, and to import.
#pragma once

#include <functional>

#include "ir/json.h"

namespace redtune {

std::string encode_json_table(const std::vector<Table>& tables);

/// Gives the signature of a named definition, and its canonical text.
using DefinitionReader = std::function<std::pair<Signature, std::string>(
    const std::string& name, const std::string& definition)>;

/// Tables without plans or cubins. Throws InputError unless each one's buckets cover its dims.
std::vector<Table> decode_json_table(const Json& json, const DefinitionReader& read_definition);

}  // namespace redtune
