// A bundle is one read-only file with tables, plans and cubins, and no trials. This header also
// reads the tables of either kind of file, and picks those of one GPU.
#pragma once

#include <filesystem>

#include "ir/stored/table.h"

namespace redtune {

bool is_bundle(const std::filesystem::path& path);
std::string encode_bundle(const std::vector<Table>& tables);
std::vector<Table> decode_bundle(std::string_view bytes);

/// The tables of a bundle or a database, whichever the file is.
std::vector<Table> read_tables(const std::filesystem::path& path);

/// Keeps the tables of one GPU: that which `target` names, or with an empty `target` the only one.
std::vector<Table> tables_for(std::vector<Table> tables, const std::string& target);

/// Such as `"NVIDIA H200", "NVIDIA L4"`.
std::string list_targets(const std::vector<Table>& tables);

}  // namespace redtune
