// Which values, loads and stores belong to each sweep of a kernel.
#pragma once

#include <map>
#include <vector>

#include "ir/schedule/schedule.h"

namespace redtune {

/// What one pass over a kernel's swept axes does.
struct Sweep {
  std::vector<ValueId> reductions;  ///< At every level but that of elements.
  std::vector<ValueId> scans;       ///< Each sweep that needs one makes it anew.
  std::vector<Store> stores;        ///< Of elements and groups.
  std::vector<ValueId> values;      ///< All that it computes for each element, operands first.
  std::vector<ValueId> loads;       ///< Those values that are loads at addresses known beforehand.
  std::vector<ValueId> gathers;     ///< Those at addresses from data, if they count as streams.
  std::vector<ValueId> row_inputs;  ///< Values that it needs once a row.
};

/// Orders a kernel's values into sweeps, and tells which of them change from element to element.
class Dataflow {
 public:
  Dataflow(const Schedule& schedule, const Kernel& kernel);

  const std::vector<Sweep>& sweeps() const { return sweeps_; }
  bool varies_in_row(ValueId id) const { return dependences_.at(id).swept; }
  bool varies_between_rows(ValueId id) const { return dependences_.at(id).kept; }
  /// The loads of all sweeps, each once.
  const std::vector<ValueId>& loads() const { return loads_; }
  /// How many sweeps read `load`.
  int uses(ValueId load) const;
  std::vector<ValueId> reductions(Level level) const;

 private:
  struct Dependence {
    bool kept = false;   ///< It changes along the kept loop.
    bool swept = false;  ///< It changes along the swept loop.
    int ready = 0;       ///< How many sweeps must end before the value is known.
  };

  Dependence infer(const Value& value, const Kernel& kernel) const;
  Sweep& sweep(int number);
  void fill(Sweep& sweep);

  const Schedule& schedule_;
  Gathers gathers_;
  std::map<ValueId, Dependence> dependences_;
  std::vector<Sweep> sweeps_;
  std::vector<ValueId> loads_;
};

/// Whether `e` mentions an axis of `loop`.
bool moves_with(const Expr& e, const Loop& loop);

}  // namespace redtune
