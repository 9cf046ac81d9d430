#include "ir/schedule/resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/schedule/chains.h"

namespace redtune {
namespace {

class SharedAllocator {
 public:
  explicit SharedAllocator(const LoweredKernel& lowered)
      : schedule_(lowered.schedule), kernel_(lowered.kernel) {
    // Combines come first, so that their offsets are constants.
    for (const CombineStep* step : lowered.all<CombineStep>()) add(*step);
    layout_.bytes = layout_.combine_bytes * (lowered.has<RowLoopStep>() ? 2 : 1);
    add_exchanges();
    for (const StageStep* step : lowered.all<StageStep>()) add(*step);
    for (const TierStep* step : lowered.all<TierStep>()) add(*step);
    for (const UnstageStep* step : lowered.all<UnstageStep>()) add(*step);
  }

  SharedLayout layout() && { return std::move(layout_); }

 private:
  int size_of_element(BufferId buffer) const { return size_of(schedule_.buffers[buffer].type); }
  Expr reserve(const Expr& bytes) { return std::exchange(layout_.bytes, layout_.bytes + bytes); }
  Expr reserve_flat_tile(int size) {
    return reserve(kernel_.swept.extent() * kernel_.kept.tile() * size);
  }

  Expr reserve_cross_tile(const Address& stream) {
    const CrossTile tile = cross_tile_of(schedule_, kernel_, stream).value_or(CrossTile{});
    return reserve(
        round_up(tile.lines * tile.pitch * size_of_element(stream.buffer), kVectorBytes));
  }
  /// Room for so many of each thread's own tiles.
  Expr reserve_stash(const Value& load, const Expr& tiles) {
    const i64 vector = access_of(schedule_, kernel_, load.buffer, load.index[0]).count() *
                       size_of_element(load.buffer);
    return reserve(tiles * (kernel_.swept.tile() * kernel_.kept.tile() * vector));
  }

  i64 reserve_fixed(i64 bytes) { return reserve(round_up(bytes, kVectorBytes)).constant_term(); }

  void add_exchanges() {
    std::vector<ValueId> reductions = scans_of(schedule_, kernel_);
    if (holds<scans::LookBack>(kernel_.scans)) layout_.ticket = reserve_fixed(4);
    if (holds<scans::AcrossCluster>(kernel_.scans)) {
      const i64 totals = kernel_.swept.grid.constant_term() * kernel_.kept.span();
      layout_.totals =
          kVectorBytes +  // An mbarrier comes first.
          reserve_fixed(kVectorBytes + totals * size_of(schedule_.values[reductions[0]].type));
    }
    if (kernel_.ranking) {
      const Value& list = schedule_.values[reductions.emplace_back(list_of(schedule_, kernel_))];
      layout_.lists = reserve_fixed(kernel_.kept.threads * kernel_.ranking->room *
                                    state_bytes(schedule_, list));
      const i64 lanes = kernel_.swept.threads;
      if (!kernel_.ranking->by_rounds) {
        layout_.bins = reserve_fixed(kernel_.kept.threads *
                                     (lanes * kernel_.ranking->bins_per_lane(lanes) + 4) * 4);
      }
    }
    for (const ValueId id : reductions)
      layout_.exchanges[id] = reserve_fixed(2 * exchange_bytes(kernel_, schedule_.values[id]));
  }

  void add(const CombineStep& step) {
    const i64 peers = holds<combine::Cluster>(step.across) ? step.blocks.constant_term() : 0;
    const bool signals = peers > 0 || meets_in_workspace(step.across);
    const i64 header = signals ? kVectorBytes : 0;  // An mbarrier or a ticket.
    const i64 copies = step.warps > 1 || peers > 0 ? step.warps + peers : 0;
    i64 states = kernel_.order ? 0 : copies * kernel_.kept.span();
    for (const FoldStep& fold : fold_steps(kernel_)) states += shared_values(kernel_, fold);
    layout_.combines[step.sweep] = layout_.combine_bytes + header;
    layout_.combine_bytes += header + round_up(states * step.state_bytes, kVectorBytes);
  }

  void add(const StageStep& step) {
    for (const ValueId id : step.loads) {
      const Value& load = schedule_.values[id];
      const int size = size_of_element(load.buffer);
      if (step.how == Staging::FlatTile)
        reusable_.emplace(size, layout_.loads[id] = reserve_flat_tile(size));
      else if (step.how == Staging::CrossTile)
        layout_.loads[id] = reserve_cross_tile(address_of(load));
      else
        layout_.loads[id] =
            reserve_stash(load, ceil_div(kernel_.swept.tiles(), kernel_.swept.grid));
    }
  }

  void add(const TierStep& step) {
    for (const ValueId id : step.loads)
      layout_.loads[id] = reserve_stash(schedule_.values[id], step.tiles.in_shared);
  }

  /// In the last sweep a thread may overwrite the elements that it has just read.
  void add(const UnstageStep& step) {
    for (const UnstageStep::Tile& tile : step.tiles) {
      const int size = size_of_element(tile.buffer);
      Expr& place = layout_.stores[tile.buffer];
      if (kernel_.staging == Staging::CrossTile)
        place = reserve_cross_tile({tile.buffer, tile.offset});
      else if (tile.of_last_sweep && reusable_.contains(size))
        place = reusable_.extract(size).mapped();
      else
        place = reserve_flat_tile(size);
    }
  }

  const Schedule& schedule_;
  const Kernel& kernel_;
  SharedLayout layout_;
  std::multimap<int, Expr> reusable_;  ///< The flat tiles of loads, by element size.
};

/// The registers that a thread's tile of one load fills.
i64 words_of(const LoweredKernel& lowered, ValueId id) {
  const Kernel& kernel = lowered.kernel;
  const Value& load = lowered.schedule.values[id];
  const Access access = access_of(lowered.schedule, kernel, load.buffer, load.index[0]);
  const auto* held = std::get_if<registers::Held>(&kernel.registers);
  const bool unpacked =
      access.bytes < 4 || (held != nullptr && held->widened && lowered.flow.uses(id) > 1);
  const i64 bytes = access.count() * size_of(lowered.schedule.buffers[load.buffer].type);
  return std::max(bytes / 4, unpacked ? access.count() : 0) * kernel.swept.unroll *
         (lowered.flow.varies_between_rows(id) ? kernel.kept.unroll : 1);
}

/// A scan holds its tile with two totals for each vector, and a TopK its keys and its share of the
/// list.
i64 words_in_step(const LoweredKernel& lowered, const Sweep& sweep) {
  const Kernel& kernel = lowered.kernel;
  const Loop& swept = kernel.swept;
  i64 bytes = 0;
  for (const ValueId id : sweep.scans) {
    bytes += kernel.kept.vector * swept.unroll * (swept.vector + 2) *
             size_of(lowered.schedule.values[id].type);
  }
  for (const ValueId id : sweep.reductions) {
    const Value& list = lowered.schedule.values[id];
    if (list.reducer != Reducer::TopK || !kernel.ranking) continue;
    bytes += swept.unroll * (swept.vector / 2 + 1) * size_of(list.type) +
             ceil_div(kernel.ranking->count, swept.threads) * state_bytes(lowered.schedule, list);
  }
  return bytes / 4;
}

}  // namespace

SharedLayout shared_layout(const LoweredKernel& lowered) {
  return SharedAllocator(lowered).layout();
}

i64 exchange_bytes(const Kernel& kernel, const Value& reduction) {
  const i64 warps = kernel.swept.threads / lanes_in_warp(kernel);
  const i64 own = reduction.reducer == Reducer::TopK
                      ? 16
                      : kernel.kept.vector * kernel.swept.unroll * size_of(reduction.type);
  return warps > 1 ? warps * kernel.kept.threads * own : 0;
}

i64 register_limit(const Target& target, const Kernel& kernel) {
  constexpr i64 kPerThread = 255;
  return std::min(kPerThread, target.registers_per_sm /
                                  (kernel.launched_threads() * kernel.blocks_per_sm.value_or(1)));
}

i64 shared_limit(const Target& target, const Kernel& kernel) {
  if (!kernel.blocks_per_sm) return target.shared_per_block;
  constexpr i64 kGranule = 256;
  return std::min(
      target.shared_per_block,
      target.shared_per_sm / *kernel.blocks_per_sm / kGranule * kGranule - kReservedShared);
}

i64 estimate_registers(const LoweredKernel& lowered) {
  constexpr i64 kBookkeeping = 20;  // Indices, pointers and predicates.
  constexpr size_t kFewRowLoads = 64;
  const Kernel& kernel = lowered.kernel;
  const i64 tiles_held = lowered.has<RowLoopStep>() ? 2 : 1;
  i64 held = 0;
  i64 busiest = 0;
  for (const SweepStep* sweep : lowered.all<SweepStep>()) {
    // Where one tile covers the row, each chain is little more than an element of it.
    const i64 states = kernel.order && kernel.swept.serial ? chains_per_thread(kernel) : 1;
    i64 passing = kernel.kept.unroll * kernel.kept.vector * states * sweep->state_bytes / 4;
    for (const SweepStep::Read& read : sweep->reads) {
      const i64 words = words_of(lowered, read.load);
      if (read.from == SweepStep::From::Held)
        held += words * tiles_held / lowered.flow.uses(read.load);
      else  // What is loaded at the start is one vector, but stays widened.
        passing += read.from == SweepStep::From::Start ? 2 * words / kernel.swept.unroll : words;
    }
    for (const ValueId id : sweep->vector_gathers)
      passing += words_of(lowered, id) + (kernel.longest_run ? 2 * kernel.swept.unroll : 0);
    const Sweep& work = lowered.work_of(*sweep);
    // What is loaded only for a scan gives its registers up to that.
    const bool only_scans =
        !work.scans.empty() && work.reductions.empty() && work.loads.size() == 1;
    passing = (only_scans ? 0 : passing) + words_in_step(lowered, work);
    busiest = std::max(busiest, passing);
  }
  // A few loads a row count as bookkeeping. Unrolled stages have many, about half of them live at
  // once.
  for (const RowLoadStep* step : lowered.all<RowLoadStep>()) {
    if (step->loads.size() > kFewRowLoads)
      held += std::ssize(step->loads) * kernel.kept.unroll * kernel.kept.vector / 2;
  }
  for (const TierStep* tiers : lowered.all<TierStep>()) {
    for (const ValueId id : tiers->loads) held += tiers->tiles.in_registers * words_of(lowered, id);
  }
  for (const RowLoopStep* loop : lowered.all<RowLoopStep>()) {
    for (const ValueId id : loop->columns) {
      held += kernel.swept.unroll * kernel.swept.vector *
              state_bytes(lowered.schedule, lowered.schedule.values[id]) / 4;
    }
  }
  return kBookkeeping + held + busiest;
}

std::string shortage(const LoweredKernel& lowered) {
  const Target& target = *lowered.schedule.target;
  const Kernel& kernel = lowered.kernel;
  const i64 bytes = lowered.schedule.domain.highest(shared_layout(lowered).bytes);
  if (bytes > shared_limit(target, kernel)) {
    return fmt::format("a block needs {} bytes of shared memory, and the target has {}", bytes,
                       shared_limit(target, kernel));
  }
  // With one element a thread there is nothing left to shrink, and the compiler may spill.
  const i64 registers = estimate_registers(lowered);
  if (registers <= register_limit(target, kernel) || kernel.elements_per_thread() == 1) return "";
  return fmt::format("a thread needs about {} registers, and may have {}", registers,
                     register_limit(target, kernel));
}

}  // namespace redtune
