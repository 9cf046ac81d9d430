// Compares the tables of two files, for `diff`.
#pragma once

#include <string>
#include <vector>

#include "ir/stored/table.h"

namespace redtune {

/// How one workload's table on one GPU differs between two files.
struct Change {
  enum class Kind : std::uint8_t { Compared, Added, Removed, Redefined };
  struct Pair {
    std::string at;
    double old_us = 0;
    double new_us = 0;
  };

  std::string workload;
  std::string target;
  Kind kind = Kind::Compared;
  Basis old_basis = Basis::Predicted;
  Basis new_basis = Basis::Predicted;
  std::vector<Pair> times = {};  ///< At the shapes at which both were timed, on the same basis.
  bool order_changed = false;    ///< Some launch would round differently.
  bool old_is_stale = false;     ///< Its kernels predate a numerical fix.
  bool new_is_stale = false;
};

/// Ordered by workload and target.
std::vector<Change> compare_tables(const std::vector<Table>& before,
                                   const std::vector<Table>& after);

}  // namespace redtune
