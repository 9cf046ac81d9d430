// A table's entries as JSON. People read and edit this form, so it names dims and arguments.
#pragma once

#include "ir/stored/table.h"
#include "support/json_text.h"

namespace redtune {

/// An entry as tables and `query` show it, without its plan and cubin.
Json entry_to_json(const Table& table, const Entry& entry);

/// The entries as files list them. A misaligned one lies inside the one before, as `misaligned`, so
/// that a reader which does not know of them neither takes it for a winner nor misses it.
Json entries_to_json(const Table& table, bool with_code);
/// Appends an item of that list to the table, and its misaligned entry if it has one.
void append_entry(Table& table, const Json& json, bool with_code);

}  // namespace redtune
