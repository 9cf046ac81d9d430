// One launch, as the rules shape it. Each way in which kernels differ is a sum type here.
// legality.h says which go together, and steps.h what they make a kernel do.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "ir/expr.h"
#include "ir/order/fold_order.h"
#include "support/variants.h"

namespace redtune {

using BufferId = int;
using ValueId = int;

inline constexpr int kWarpSize = 32;
inline constexpr int kMaxThreads = 1024;
inline constexpr int kVectorBytes = 16;

/// Where a kernel does something.
enum class Level : std::uint8_t {
  Row,      ///< Once for each kept position.
  Column,   ///< Once for each swept position.
  Group,    ///< Once for each Kernel::group neighbouring swept positions of a row.
  Element,  ///< At every position. A reduction of this level is a scan.
  Rank,     ///< Once for each rank of a row's Ranking.
};

/// Whether stores of this level are made during a sweep, and not after the last.
constexpr bool is_in_sweep(Level level) { return level == Level::Group || level == Level::Element; }

struct Store {
  BufferId buffer = 0;
  Shape index;
  ValueId value = 0;
  Level level = Level::Row;
  /// For the result of a run. Where it is false, another kernel stores it, or none reads it.
  std::optional<ValueId> only_if = {};
};

struct Axis {
  int id = 0;
  Expr extent = 1;

  Expr variable() const { return Expr::axis(id, extent); }
};

/// Several axes fused into one loop, which is split, from the outside in, as
/// serial x grid x unroll x threads x vector.
struct Loop {
  std::vector<Axis> axes = {};  ///< Outermost first.
  bool serial = true;           ///< False once the other factors cover the extent.
  Expr grid = 1;
  i64 unroll = 1;
  i64 threads = 1;
  i64 vector = 1;

  Shape extents() const;
  Shape variables() const;
  Expr extent() const { return product(extents()); }
  Expr vectors() const { return floor_div(extent(), vector); }
  /// The vectors that one block takes in one step.
  i64 tile() const { return unroll * threads; }
  /// The positions in those vectors.
  i64 span() const { return tile() * vector; }
  Expr tiles() const { return ceil_div(vectors(), tile()); }
};

/// How a block comes by its rows.
namespace rows {
/// It takes one tile of rows, and the grid has a block for each tile.
struct OneTile {};
/// A few blocks stay resident and loop over the tiles, so that a reduction across rows leaves only
/// a few partial results for each column. The rows must fit in registers.
struct Resident {
  Axis part;        ///< Numbers those partial results.
  i64 batches = 1;  ///< The rows take turns at belonging to so many separate results.
};
}  // namespace rows
using Rows = std::variant<rows::OneTile, rows::Resident>;

/// What becomes of a row's elements that lie outside whole, aligned vectors.
namespace tail {
/// There are none.
struct None {};
/// They are handled singly, by a second copy of each sweep's code.
struct Peeled {
  Expr phase = 0;  ///< Vectors begin where this plus the swept position is a multiple of the width.
};
}  // namespace tail
using Tail = std::variant<tail::None, tail::Peeled>;

/// The way from global memory to registers.
enum class Staging : std::uint8_t {
  Direct,
  /// A block's rows pass through shared memory as one aligned run, inwards and outwards. It gives
  /// short odd rows whole vectors, for a barrier each way.
  FlatTile,
  /// Each thread copies to shared memory what it will read twice. It suits rows that are too long
  /// for registers, and needs no barrier.
  Stash,
  /// Tensors that are contiguous at right angles to the lanes pass through shared memory, where the
  /// block turns its tile. The grid must cover each row in one step.
  CrossTile,
};

/// What a thread keeps of a row between the sweeps that read it.
namespace registers {
/// Nothing: each sweep reads the row again.
struct Streamed {};
/// Its whole share, which one tile must then cover.
struct Held {
  /// Along with what earlier sweeps computed from it. Otherwise it stays packed as it was loaded,
  /// and each sweep repeats the arithmetic that it needs.
  bool widened = false;
  bool load_early = false;  ///< Also what only later sweeps read is loaded at the start.
};
/// Its first tiles. The next ones stay in shared memory, and any others are read again. Sweeps run
/// forwards and backwards in turn, so that each begins with what L2 is likeliest to have.
struct Tiered {
  i64 in_registers = 0;
  i64 in_shared = 0;
  i64 ahead = 0;  ///< Few threads are left to keep memory busy, so they ask L2 for later tiles.
};
}  // namespace registers
using Registers = std::variant<registers::Streamed, registers::Held, registers::Tiered>;

/// How the blocks that share a row put their results together.
namespace combine {
/// One block has the whole row, or there is nothing to combine.
struct InBlock {};
/// Through each other's shared memory. It can hand the result back for another sweep.
struct Cluster {};
/// The last block to take a ticket merges the others' results, which they leave in the workspace.
struct LastBlock {
  Expr most_blocks = 0;  ///< A bound on the grid's size whenever rows are split.
};
/// The last block to start waits for the others' results, which they post among the workspace's
/// counters. That saves a fence and a trip through memory, but there is room only for a few.
struct Polled {};
/// Every block merges the results of all, after a barrier in the workspace, and so can sweep again.
/// The whole grid must be on the GPU at once, which takes a cooperative launch.
struct Grid {};
/// Each block stores its own result, for a later kernel to merge.
struct SecondKernel {
  Axis part;  ///< Numbers those results.
};
}  // namespace combine
using Combine = std::variant<combine::InBlock, combine::Cluster, combine::LastBlock,
                             combine::Polled, combine::Grid, combine::SecondKernel>;

/// Whether the kernel's own blocks merge each other's results through global memory.
inline bool meets_in_workspace(const Combine& how) {
  return holds<combine::LastBlock>(how) || holds<combine::Polled>(how) || holds<combine::Grid>(how);
}

/// Which way neighbouring threads lie. It decides the tree in which their results are folded.
enum class Lanes : std::uint8_t {
  AlongRows,   ///< They take neighbouring elements of one row.
  AcrossRows,  ///< They take neighbouring rows, as in column sums.
  /// The same, but all of a row's threads are in one warp, which so waits for no longer run.
  AcrossOwnRows,
};

/// How a thread adds each tile to its running sums.
enum class Folding : std::uint8_t {
  Plain,
  /// It carries the rounding error along, as in Kahan's method, so that the error does not grow
  /// with the number of tiles. That takes a few instructions a tile, and a register for each sum.
  Compensated,
};

/// How loads at addresses that come from data are made.
enum class Gathers : std::uint8_t {
  ByElement,  ///< One at a time, with no say in the kernel's layout.
  /// They count as streams. Where an index holds for a whole vector, it is computed and checked
  /// once, and the vector is loaded in one piece.
  ByVector,
};

/// What becomes of a vector of which `where` uses no element.
enum class MaskedLoads : std::uint8_t {
  Made,
  Skipped,  ///< The other loads then wait for whatever the mask depends on.
};

/// How a kernel's scans get from one tile of a row to the next.
namespace scans {
/// It has none.
struct None {};
/// One block takes the tiles in order, and carries their total along.
struct InBlock {};
/// Each tile has a block of one cluster, which hands its total to the later ones. The row may so
/// stay in registers for other sweeps.
struct AcrossCluster {};
/// Each tile has a block, which posts its total and adds up earlier ones in a fixed tree. Tiles are
/// handed out by ticket, so a block waits only for those that have started.
struct LookBack {
  BufferId slots = 0;  ///< An earlier kernel clears them. The ticket comes first.
  i64 per_block = 0;   ///< Slots for each block and scan.
  i64 radix = 0;       ///< Of the tree.
};
}  // namespace scans
using Scans = std::variant<scans::None, scans::InBlock, scans::AcrossCluster, scans::LookBack>;

/// Each block asks L2 for a later block's share of the inputs that the blocks go through in order.
struct ReadAhead {
  i64 blocks = 0;
  std::vector<BufferId> inputs = {};
};

/// How a kernel runs in the launch of the one before it.
namespace sharing {
/// It begins a launch.
struct None {};
/// Neither needs the other, and their blocks take turns.
struct Dealt {};
/// Each block goes on with the rows whose inputs it has just made. The warps that it does not need
/// leave for good.
struct Following {
  i64 rows = 0;
  i64 most_threads = 0;      ///< Those that the kernel before it has left.
  i64 launched_threads = 0;  ///< Those that the block began with, which bound its registers.

  i64 rows_at_once(i64 lanes) const {
    return std::min(rows, floor_power_of_two(most_threads / lanes));
  }
};
}  // namespace sharing
using Sharing = std::variant<sharing::None, sharing::Dealt, sharing::Following>;

/// Slots of eight bytes in one sector of memory.
inline constexpr i64 kSlotsInSector = 4;

/// The list that a kernel's one TopK reduction keeps for each row.
struct Ranking {
  Axis rank;
  i64 count = 0;  ///< The best so many are sure to be among the ranks.
  i64 room = 0;   ///< For candidates. When they no longer fit, the worst are dropped.
  /// A warp holds the row, and finds one rank after the other. The list needs no other room.
  bool by_rounds = false;

  i64 ranks() const { return rank.extent.constant_term(); }
  /// A list for a second kernel has spare ranks, and is in no order.
  bool is_sorted() const { return ranks() == count; }
  i64 least_room() const { return 2 * ceil_power_of_two(count); }
  /// Of the histogram that finds bounds, and sorts long lists.
  i64 bins_per_lane(i64 lanes) const {
    return ceil_div(std::max(ceil_power_of_two(count), std::min<i64>(4 * lanes, 256)), lanes);
  }
};

/// What a kernel is for, where a rule has added it to the program's own stages.
enum class Role : std::uint8_t {
  Stage,
  ClearSlots,   ///< For a scan that looks back.
  RestOfRuns,   ///< What lies past each run's first cut.
  MergePieces,  ///< Of the runs that were cut.
  PickChunks,
  SweepPicks,
};

/// For each kept position (a "row") a kernel sweeps the other axes once or more. Each sweep updates
/// reducers and stores elements, and later sweeps may use what earlier ones reduced.
struct Kernel {
  std::string name;
  Loop kept = {};
  Loop swept = {};
  std::vector<Store> stores = {};
  i64 group = 0;  ///< Swept positions in a group, if any Reduce is at Level::Group.
  Scans scans = {};
  std::optional<Ranking> ranking = {};
  /// Set if each row is a run, whose length comes from data. See runs.h.
  std::optional<Expr> longest_run = {};
  /// Set if it takes one sum, in this order. The swept grid is then the order's parts. See
  /// chains.h.
  std::optional<FoldOrder> order = {};

  Lanes lanes = Lanes::AlongRows;
  Gathers gathers = Gathers::ByElement;
  Rows rows = {};
  Tail tail = {};
  Staging staging = Staging::Direct;
  Registers registers = {};
  Combine combine = {};
  Folding folding = Folding::Plain;
  MaskedLoads masked_loads = MaskedLoads::Made;
  std::optional<ReadAhead> ahead = {};
  /// So many blocks must fit on one SM, which bounds their registers and shared memory.
  std::optional<i64> blocks_per_sm = {};
  Sharing sharing = {};
  Role role = Role::Stage;

  Expr blocks() const { return kept.grid * swept.grid; }
  i64 threads() const { return kept.threads * swept.threads; }
  i64 launched_threads() const {
    const auto* following = std::get_if<sharing::Following>(&sharing);
    return following != nullptr ? following->launched_threads : threads();
  }
  i64 elements_per_thread() const {
    return kept.unroll * kept.vector * swept.unroll * swept.vector;
  }
  bool kept_fastest() const { return lanes != Lanes::AlongRows; }
  /// The loop along which neighbouring threads lie, and the other one.
  const Loop& fastest() const { return kept_fastest() ? kept : swept; }
  const Loop& slowest() const { return kept_fastest() ? swept : kept; }
  Loop& fastest() { return kept_fastest() ? kept : swept; }
  Loop& slowest() { return kept_fastest() ? swept : kept; }
  bool is_peeled() const { return holds<tail::Peeled>(tail); }
  bool follows() const { return holds<sharing::Following>(sharing); }
  /// The groups in one of a thread's vectors.
  i64 groups_in_vector() const { return group > 0 ? ceil_div(swept.vector, group) : 1; }
  bool has_scans() const { return !holds<scans::None>(scans); }
  /// Whether a row's threads work together within a sweep, and so must all take the same steps.
  bool sweeps_in_step() const { return has_scans() || ranking.has_value(); }
  /// Whether its sweeps only reduce, over fixed extents, and so may be cut up in any way.
  bool has_plain_sweeps() const { return !sweeps_in_step() && !longest_run && !order; }
  /// Whether its rows cannot be peeled.
  bool needs_whole_vectors() const {
    return swept.axes.size() != 1 || group > 0 || has_stores(Level::Column);
  }
  /// Its ranking, which it must have.
  const Ranking& list() const;
  /// That of a peeled tail, or else 0.
  Expr phase() const;
  /// The axis that numbers the partial results which it leaves to a second kernel, if it does.
  std::optional<Axis> part() const;
  bool has_stores(Level level) const;
};

}  // namespace redtune
