// What a tiled kernel does, in order. This is its only description: the generator, the resources,
// the cost model, `explain` and the order of summation all read it.
#pragma once

#include "ir/schedule/access.h"
#include "ir/schedule/masks.h"

namespace redtune {

/// Starts copying loads from global to shared memory.
struct StageStep {
  Staging how = Staging::FlatTile;
  std::vector<ValueId> loads;
};

/// Fills the registers that stay: each thread's vectors, or its single elements of a peeled row.
struct LoadStep {
  std::vector<ValueId> loads;
  bool row_ends = false;
};

/// Fills the registers of a tiered row. Its tiles in shared memory fill as the sweeps pass them.
struct TierStep {
  registers::Tiered tiles;
  std::vector<ValueId> loads;
};

/// Loads values that are the same all along a row.
struct RowLoadStep {
  std::vector<ValueId> loads;
};

struct BarrierStep {
  bool copies = false;  ///< Waits for the thread's own staging copies.
  bool block = false;   ///< Then waits for the block's other threads.
};

/// One pass over the thread's share of its rows.
struct SweepStep {
  /// When a load's vectors come into registers.
  enum class From : std::uint8_t {
    Stream,  ///< With each tile.
    Held,    ///< They are there already.
    Tiers,   ///< That depends on the tile's tier.
    Start,   ///< Once before the sweep, since all of a thread's vectors are the same one.
  };
  struct Read {
    ValueId load = 0;
    From from = From::Stream;
    bool again = false;  ///< An earlier sweep read it too.
  };

  std::vector<ValueId> loads(From from) const;

  size_t number = 0;  ///< Its work is Dataflow::sweeps()[number].
  std::vector<Read> reads;
  std::vector<ValueId> row_reductions;  ///< They share one state. A TopK has its own.
  i64 state_bytes = 0;
  /// Loaded a vector at a time, once their index is known.
  std::vector<ValueId> vector_gathers = {};
  bool backwards = false;  ///< It takes the thread's tiles from the last to the first.
};

/// Cuts a TopK's list down to the best, and sorts those.
struct SortStep {
  ValueId list = 0;
};

/// Merges the states that the threads of a row have after sweep `sweep`: within warps, then across
/// the block's warps, then across blocks.
struct CombineStep {
  size_t sweep = 0;
  i64 state_bytes = 0;
  i64 lanes = 1;  ///< Of one warp that share a row.
  i64 warps = 1;
  Expr blocks = 1;
  Combine across = {};
  bool broadcast = false;  ///< A later sweep needs the result in every block.
};

/// Copies flat or crossed tiles of results from shared to global memory.
struct UnstageStep {
  struct Tile {
    BufferId buffer = 0;
    Expr offset = 0;
    bool of_last_sweep = false;
  };

  std::vector<Tile> tiles;
};

/// Makes the stores of one level that follow the sweeps: those of ranks, rows or columns.
struct StoreStep {
  Level level = Level::Row;
  std::vector<Store> stores;
};

/// Repeats the next `length` steps for each of the block's tiles of rows, and fetches a tile's
/// loads while it works on the one before.
struct RowLoopStep {
  std::vector<ValueId> columns;  ///< Reductions whose states last through the loop.
  std::vector<ValueId> loads;
  std::vector<ValueId> row_loads;
  size_t length = 0;
};

using Step = std::variant<StageStep, LoadStep, TierStep, RowLoadStep, BarrierStep, SweepStep,
                          SortStep, CombineStep, UnstageStep, StoreStep, RowLoopStep>;

/// A kernel with its steps. The schedule and the kernel must outlive it.
struct LoweredKernel {
  const Schedule& schedule;
  const Kernel& kernel;
  Dataflow flow;
  std::vector<Step> steps = {};
  std::map<ValueId, Mask> masks = {};  ///< Of the loads that are skipped where they are not wanted.

  /// The steps of one kind, in order.
  template <class Kind>
  std::vector<const Kind*> all() const {
    std::vector<const Kind*> found;
    for (const Step& step : steps) {
      if (holds<Kind>(step)) found.push_back(&std::get<Kind>(step));
    }
    return found;
  }

  template <class Kind>
  bool has() const {
    return !all<Kind>().empty();
  }

  /// Whether the reduction carries its rounding error along.
  bool compensates(ValueId reduction) const;
  const Sweep& work_of(const SweepStep& step) const { return flow.sweeps()[step.number]; }
};

/// The kernel's offsets must be flat, as they are after AlignIterSpace.
LoweredKernel lower_kernel(const Schedule& schedule, const Kernel& kernel, Dataflow flow);
LoweredKernel lower_kernel(const Schedule& schedule, const Kernel& kernel);

/// Whether the order of its additions changes a reduction's result.
bool accumulates_error(const Value& reduction);

/// The kernel's reductions at Level::Element.
std::vector<ValueId> scans_of(const Schedule& schedule, const Kernel& kernel);
/// Its TopK reduction, which it must have.
ValueId list_of(const Schedule& schedule, const Kernel& kernel);

/// The size of one reducer's state, or of one entry in a TopK's list.
i64 state_bytes(const Schedule& schedule, const Value& reduction);

/// The lanes of one warp that share a row.
i64 lanes_in_warp(const Kernel& kernel);

}  // namespace redtune
