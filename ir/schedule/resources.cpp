#include "ir/schedule/resources.h"

#include <algorithm>
#include <utility>

namespace redtune {
namespace {

i64 reducer_bytes(const Schedule& schedule, const Value& reduction) {
  const i64 size = std::max(4, size_of(reduction.type));
  if (!is_arg(reduction.reducer)) return size * field_count(reduction.reducer);
  return 2 * std::max<i64>(size, size_of(schedule.values[reduction.operands[1]].type));
}

i64 vector_bytes(const Schedule& schedule, const Kernel& kernel, const Value& load) {
  return access_of(schedule, kernel, load.buffer, load.index[0]).count() *
         size_of(schedule.buffers[load.buffer].type);
}

void lay_out_combines(const Schedule& schedule, const Kernel& kernel, const Dataflow& flow,
                      SharedLayout& layout) {
  const i64 warps = kernel.swept.threads / lanes_in_warp(kernel);
  const i64 peers = kernel.combine == GridCombine::Cluster ? kernel.swept.grid.constant_term() : 0;
  const i64 rows = kernel.kept.tile() * kernel.kept.vector;
  const bool signals = peers > 0 || kernel.combine == GridCombine::LastBlock;
  for (const Sweep& sweep : flow.sweeps()) {
    const i64 state = state_bytes(schedule, sweep);
    const i64 header = signals && state > 0 ? kVectorBytes : 0;  // An mbarrier or a ticket.
    layout.combines.push_back(layout.combine_bytes + header);
    const i64 copies = warps > 1 || peers > 0 ? warps + peers : 0;
    layout.combine_bytes += header + round_up(copies * rows * state, kVectorBytes);
  }
  layout.bytes = layout.combine_bytes * (kernel.kept.serial ? 2 : 1);
}

void lay_out_flat_tiles(const Schedule& schedule, const Kernel& kernel, const Dataflow& flow,
                        SharedLayout& layout) {
  const auto reserve = [&](int size) {
    return std::exchange(layout.bytes,
                         layout.bytes + kernel.swept.extent() * kernel.kept.tile() * size);
  };
  std::multimap<int, Expr> reusable;  // By element size.
  for (const ValueId id : flow.loads()) {
    const Value& load = schedule.values[id];
    if (!is_flat(schedule, kernel, load.buffer, load.index[0])) continue;
    const int size = size_of(schedule.buffers[load.buffer].type);
    reusable.emplace(size, layout.loads[id] = reserve(size));
  }
  for (const Sweep& sweep : flow.sweeps()) {
    for (const Store& store : sweep.stores) {
      if (store.level != Level::Element || !is_flat(schedule, kernel, store.buffer, store.index[0]))
        continue;
      // In the last sweep a thread may overwrite the elements that it has just read.
      const int size = size_of(schedule.buffers[store.buffer].type);
      const bool reuse = &sweep == &flow.sweeps().back() && reusable.contains(size);
      layout.stores[store.buffer] = reuse ? reusable.extract(size).mapped() : reserve(size);
    }
  }
}

void lay_out_stash(const Schedule& schedule, const Kernel& kernel, const Dataflow& flow,
                   SharedLayout& layout) {
  const Expr steps = ceil_div(kernel.swept.tiles(), kernel.swept.grid);
  for (const ValueId id : flow.loads()) {
    const Value& load = schedule.values[id];
    const Access access = access_of(schedule, kernel, load.buffer, load.index[0]);
    if (flow.uses(id) < 2 || !access.contiguous || access.bytes < 4) continue;
    layout.loads[id] = layout.bytes;
    layout.bytes = layout.bytes + steps * (kernel.swept.tile() * kernel.kept.tile() *
                                           vector_bytes(schedule, kernel, load));
  }
}

}  // namespace

i64 state_bytes(const Schedule& schedule, const Sweep& sweep) {
  i64 total = 0;
  i64 alignment = 4;
  for (const ValueId id : sweep.reductions) {
    const Value& reduction = schedule.values[id];
    if (reduction.level != Level::Row) continue;
    const i64 bytes = reducer_bytes(schedule, reduction);
    const i64 own = bytes / field_count(reduction.reducer);
    alignment = std::max(alignment, own);
    total = round_up(round_up(total, own) + bytes, alignment);
  }
  return total;
}

i64 lanes_in_warp(const Kernel& kernel) {
  const i64 room =
      kernel.kept_fastest ? std::max<i64>(1, kWarpSize / kernel.kept.threads) : kWarpSize;
  return std::min(kernel.swept.threads, room);
}

i64 edge_unroll(const Kernel& kernel) {
  if (!kernel.peel) return 0;
  return ceil_div((*kernel.peel == 0 ? 1 : 2) * (kernel.swept.vector - 1), kernel.swept.threads);
}

bool is_held(const Kernel& kernel, const Dataflow& flow, ValueId load) {
  if (kernel.residence != Residence::Packed && kernel.residence != Residence::Widened) return false;
  return kernel.load_early || flow.uses(load) > 1 ||
         std::ranges::count(flow.sweeps().front().loads, load) > 0;
}

SharedLayout shared_layout(const Schedule& schedule, const Kernel& kernel, const Dataflow& flow) {
  SharedLayout layout;
  lay_out_combines(schedule, kernel, flow, layout);
  if (kernel.flat_tile) lay_out_flat_tiles(schedule, kernel, flow, layout);
  if (kernel.residence == Residence::Shared) lay_out_stash(schedule, kernel, flow, layout);
  return layout;
}

i64 estimate_registers(const Schedule& schedule, const Kernel& kernel, const Dataflow& flow) {
  constexpr i64 kBookkeeping = 20;
  i64 held = 0;
  i64 busiest = 0;
  for (const Sweep& sweep : flow.sweeps()) {
    i64 passing = kernel.kept.unroll * kernel.kept.vector * state_bytes(schedule, sweep) / 4;
    for (const ValueId id : sweep.loads) {
      const Value& load = schedule.values[id];
      const Access access = access_of(schedule, kernel, load.buffer, load.index[0]);
      const bool own_words =
          access.bytes < 4 || (kernel.residence == Residence::Widened && flow.uses(id) > 1);
      const i64 words =
          std::max(vector_bytes(schedule, kernel, load) / 4, own_words ? access.count() : 0) *
          kernel.swept.unroll * (flow.varies_between_rows(id) ? kernel.kept.unroll : 1);
      if (is_held(kernel, flow, id))
        held += words * (kernel.kept.serial ? 2 : 1) / flow.uses(id);
      else
        passing += words;
    }
    busiest = std::max(busiest, passing);
  }
  for (const ValueId id : flow.reductions(Level::Column)) {
    held += kernel.swept.unroll * kernel.swept.vector *
            reducer_bytes(schedule, schedule.values[id]) / 4;
  }
  return kBookkeeping + held + busiest;
}

}  // namespace redtune
