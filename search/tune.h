// Tunes one workload, from its definition to its published table.
#pragma once

#include <optional>
#include <string>

#include "search/summary.h"
#include "search/trial_runner.h"
#include "search/warm_start.h"

namespace redtune {

/// How the tuning of one workload went.
struct Outcome {
  std::string workload;
  std::string error = {};  ///< If this is set, there are no results.
  bool is_input_at_fault = false;
  Basis basis = Basis::Predicted;
  bool published = true;  ///< False if a measured table stands in the way of this predicted one.
  size_t buckets = 0;
  i64 trials = 0;
  double seconds = 0;
  Summary summary = {};
  std::optional<double> invariance_cost = {};  ///< Time over that of the unconstrained winners.
  /// The dims of `invariant_over` on which the program itself depends.
  std::vector<std::string> depends_on = {};
  bool followed_siblings = false;
  std::shared_ptr<const Table> winners = {};  ///< Without cubins, and only for a family's member.
};

/// So many later members of families with dims share a GPU, and its searches between them.
inline constexpr size_t kFollowersAtOnce = 3;

/// Whether it may start from the winners of its family's other members, and stop early.
bool may_follow_siblings(const Workload& workload, const TuneOptions& options);

/// The most searches that should share one GPU.
size_t searches_at_once(const CompilePool& compilers);

/// Searches, finds the buckets, and publishes the table. `stored` are the database's tables, and
/// `at_once` the number of workloads that share the GPU.
Outcome tune_workload(const Workload& workload, const TuneContext& context,
                      const TuneOptions& options, const std::vector<Table>& stored, size_t at_once,
                      const Siblings& siblings = {});

}  // namespace redtune
