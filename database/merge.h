// Joins databases that were tuned apart.
#pragma once

#include <filesystem>
#include <vector>

#include "ir/stored/table.h"

namespace redtune {

/// Adds the inputs' trials and best tables to `output`, whose own tables compete too. The result
/// does not depend on the inputs' order, and a second time changes nothing. Returns its tables.
/// With `target`, only that GPU's tables are taken from the inputs.
/// Throws InputError, before anything is written, if one name has two definitions.
std::vector<Table> merge_databases(const std::vector<std::filesystem::path>& inputs,
                                   const std::filesystem::path& output,
                                   const std::string& target = "");

}  // namespace redtune
