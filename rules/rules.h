// The rules, in the order in which they apply. Each transforms a Schedule by the decisions that it
// gets from the Chooser, or throws a Refusal.
#pragma once

#include "ir/schedule/schedule.h"
#include "ir/workload.h"
#include "rules/chooser.h"

namespace redtune {

/// The starting point: one kernel for each node of the program, with temporaries between them.
Schedule lower(const Workload& workload, const Target& target, Domain domain);

/// Adds to an empty schedule the kernel of a workload's `ordered_sum`, and another if its order has
/// several parts. No rule for the whole program applies to them, and only their tiling is open.
void lower_in_order(const Workload& workload, Schedule& schedule);

// Rules for the whole program.

/// Writes 1 for a stride whose dim is 1 throughout the domain, so that its axis can take vectors.
void pin_strides(Schedule& schedule, Chooser& choose);

/// Folds pointwise kernels and views into their consumers. Reductions and outputs stay, and so
/// may shared values that are dear to compute.
void auto_inline(Schedule& schedule, Chooser& choose);

/// Splits an axis where a reshape has left a quotient of it in an index, so that the kernel can
/// join those that see the same blocks.
void split_axes(Schedule& schedule, Chooser& choose);

/// Writes reductions over a few elements out as plain arithmetic in the kernels that read them,
/// where that saves kernels or temporaries.
void unroll_short_axes(Schedule& schedule, Chooser& choose);

/// Makes pointwise work on results that are spread back sweep the runs, as their reductions do.
void spread_in_runs(Schedule& schedule, Chooser& choose);

/// Joins kernels that visit the same elements: sibling reductions, results broadcast back, groups
/// of a row, rows with columns, and a maximum with its sum of exponentials.
void merge_reductions(Schedule& schedule, Chooser& choose);

/// Takes a sum that is weighted by `exp(x - max)` in the sweep that finds the maximum.
void weigh_running_maximum(Schedule& schedule, Chooser& choose);

/// Finds a long row's best among only those of its chunks that have the best maxima.
void top_by_chunks(Schedule& schedule, Chooser& choose);

/// Counts the places where a rising scan is below a threshold by scanning only one chunk.
void count_by_chunks(Schedule& schedule, Chooser& choose);

/// Gives one thread a whole short axis, along which an in-place output takes from its neighbours.
void unroll_in_place(Schedule& schedule, Chooser& choose);

/// Sends an in-place output through a temporary, unless every read surely precedes its write.
void protect_in_place(Schedule& schedule, Chooser& choose);

/// Cuts runs at the multiples of one length, so that no thread has much more to do than another,
/// and merges each run's pieces in a further kernel.
void cut_runs(Schedule& schedule, Chooser& choose);

/// Flattens indices to offsets, orders kept and swept axes by stride, and merges axes where every
/// tensor allows.
void align_iter_space(Schedule& schedule, Chooser& choose);

// Rules for kernel number `k`. Some insert a kernel before or after it.

/// Leaves a short innermost reduced axis to a second kernel, so that the first sums whole columns.
void defer_inner_axis(Schedule& schedule, size_t k, Chooser& choose);

/// For a kernel whose tensors run along different axes, makes one of those the innermost kept axis
/// and the other the innermost swept one.
void cross_axes(Schedule& schedule, size_t k, Chooser& choose);

/// Finishes a strip of the gathered rows' columns for all picks before the next strip, so that a
/// row which is picked twice is still in L2.
void strip_mine(Schedule& schedule, size_t k, Chooser& choose);

/// Lets the blocks of the kernel before go on with this one, if each needs only its own results.
void follow_rows(Schedule& schedule, size_t k, Chooser& choose);

/// Widens loads and stores, peeling heads and tails, or spanning narrow rows or a short
/// innermost axis.
void vectorize(Schedule& schedule, size_t k, Chooser& choose);

/// Widens the slower loop too where a tensor runs along it. Each thread then transposes a small
/// tile in its registers.
void vectorize_across(Schedule& schedule, size_t k, Chooser& choose);

/// Splits the swept loop into private partial results and a combine across threads.
void reduction_factoring(Schedule& schedule, size_t k, Chooser& choose);

/// The same for a kernel with an order: shares a row's chains out among its threads.
void bind_chains(Schedule& schedule, size_t k, Chooser& choose);

/// Tiles the kept loop, and binds it to blocks and to the threads that remain.
void auto_bind(Schedule& schedule, size_t k, Chooser& choose);

/// Chooses how a TopK fills its list, and how many candidates that has room for.
void size_list(Schedule& schedule, size_t k, Chooser& choose);

/// Passes a block's rows through shared memory as one aligned run, for rows that are not whole
/// vectors.
void flat_tile(Schedule& schedule, size_t k, Chooser& choose);

/// Spreads a scanned row over a cluster, for rows that are few but fit in its registers.
void scan_cluster(Schedule& schedule, size_t k, Chooser& choose);

/// Gives each tile of a scanned row a block, for shapes with too few rows to fill the GPU.
void look_back(Schedule& schedule, size_t k, Chooser& choose);

/// Spreads the swept loop over several blocks, for shapes with too few rows to fill the GPU.
void grid_split(Schedule& schedule, size_t k, Chooser& choose);

/// Chooses where a row lives between its reduction and its reuse.
void cache_row(Schedule& schedule, size_t k, Chooser& choose);

/// Turns a block's tile in shared memory, so that tensors at right angles to the lanes move in
/// runs.
void cross_tile(Schedule& schedule, size_t k, Chooser& choose);

/// Leaves out the loads of vectors that a mask discards.
void skip_masked(Schedule& schedule, size_t k, Chooser& choose);

/// Makes each block of a kernel over runs ask L2 for a later block's inputs.
void read_ahead(Schedule& schedule, size_t k, Chooser& choose);

/// Makes long private sums carry their rounding errors, wherever the promised accuracy needs it.
void compensate(Schedule& schedule, size_t k, Chooser& choose);

/// Refuses a finished kernel that needs more registers or shared memory than the target has.
void check_resources(Schedule& schedule, size_t k, Chooser& choose);

/// Runs a kernel in the launch of the one before it, if neither needs the other.
void share_launch(Schedule& schedule, size_t k, Chooser& choose);

/// Throws InternalError unless every kernel uses only its own axes, reads only what has been
/// written, and every output is written once. The first `tiled` kernels must be legal too.
void verify(const Schedule& schedule, size_t tiled);

}  // namespace redtune
