#pragma once

#include "database/cinn_files.h"
#include "database/database.h"

namespace redtune {

struct CinnExport {
  std::vector<CinnEntry> entries;
  std::vector<std::string> notes;  ///< On what was left out, or was never tried.
};

/// For each bucket, the best trial that CINN can express: one kernel with no grid split, vector or
/// flat tile. A bucket without one gets the nearest such schedule to its winner.
CinnExport export_for_cinn(const Database& database, const std::vector<Table>& tables);

}  // namespace redtune
