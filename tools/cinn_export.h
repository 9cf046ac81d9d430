// Picks the tiles that `export --format cinn` writes.
#pragma once

#include "database/cinn_files.h"
#include "database/database.h"

namespace redtune {

struct CinnExport {
  std::vector<CinnEntry> entries;
  std::vector<std::string> notes;      ///< On what was left out, was never tried, or is slow.
  bool has_column_reductions = false;  ///< CINN can express those, but none is exported.
};

/// For each bucket, the best trial that CINN can express and will sum rightly: one kernel with no
/// grid split, vector or flat tile, and with one thread a row. A bucket without such a trial gets
/// the nearest such schedule to its winner. docs/files.md has the reasons.
CinnExport export_for_cinn(const Database& database, const std::vector<Table>& tables);

}  // namespace redtune
