// What the rules share that read only some chunks of a long row a second time.
#pragma once

#include "rules/chooser.h"
#include "rules/rewrite.h"

namespace redtune {

/// The powers of two among `lengths` that cut each of a kernel's rows into at least so many whole
/// `chunks`. There are none if it stores anything while it sweeps.
std::vector<i64> chunk_lengths(const Schedule& schedule, const Kernel& kernel, Range lengths,
                               i64 chunks);

bool wait_for_no_reduction(const Schedule& schedule, const std::vector<ValueId>& values);
/// Whether it is a reduction of the row that waits for no other.
bool is_statistic(const Schedule& schedule, ValueId id);

/// What sets one such rule apart.
struct ChunkRule {
  const char* flag;
  const char* objection;  ///< If no kernel has `lengths`.
  const char* length_decision;
  i64 usual_length;
  std::vector<i64> (*lengths)(const Schedule&, const Kernel&);
  bool (*usually_pays)(const Schedule&, const Kernel&);
  std::vector<Kernel> (*cut)(Schedule&, const Kernel&, i64 length);
};
/// Takes the decisions for the first kernel that can be cut, and cuts all that allow its length.
void cut_into_chunks(Schedule& schedule, Chooser& choose, const ChunkRule& rule);

/// Turns one kernel into three. The first streams its rows, and reduces each chunk. The picker
/// sweeps those results, merges the row's statistics, and picks chunks. The last makes the stores.
class ChunkedRows {
 public:
  ChunkedRows(Schedule& schedule, const Kernel& whole, i64 length);

  const Axis& chunk() const { return chunk_; }
  const Axis& place() const { return place_; }
  Kernel& picker() { return picker_; }

  /// For the picker: a field of what a reduction over the row gives over one chunk.
  ValueId of_chunk(ValueId reduction, int field);
  /// For the picker: a value of the row.
  ValueId of_row(ValueId id);
  /// For the last kernel: a value that the picker has once a row.
  ValueId handed_on(ValueId picked);
  /// For the last kernel: rewrites the row's values for the chunk of this `number`.
  Rewriter within(const Expr& number);

  /// The three kernels, of which the last sweeps these axes, and has its stores rewritten so.
  std::vector<Kernel> finish(std::vector<Axis> swept, Rewriter& rewriter) &&;

 private:
  Rewriter at_chunk(const Expr& number);
  /// Has the `kernel` store a value once for each of its rows, and loads that.
  ValueId through_memory(Kernel& kernel, ValueId value);

  Schedule& schedule_;
  const Kernel& whole_;
  Axis chunk_;
  Axis place_;
  Kernel first_;
  Kernel picker_;
  std::map<ValueId, ValueId> loads_;   ///< Of what is stored, by its value.
  std::map<ValueId, ValueId> merged_;  ///< The picker's value for each field of a statistic.
};

}  // namespace redtune
