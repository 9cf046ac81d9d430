#include "ir/schedule/steps.h"

#include <algorithm>
#include <set>

namespace redtune {
namespace {

template <class Item, class Keep>
std::vector<Item> those(std::vector<Item> items, Keep keep) {
  std::erase_if(items, std::not_fn(keep));
  return items;
}

/// The size of the prelude's `Both<Both<A, B>, C>`.
i64 joint_state_bytes(const Schedule& schedule, const std::vector<ValueId>& reductions) {
  i64 total = 0;
  i64 alignment = 4;
  for (const ValueId id : reductions) {
    const i64 bytes = state_bytes(schedule, schedule.values[id]);
    const i64 own = bytes / field_count(schedule.values[id].reducer);
    alignment = std::max(alignment, own);
    total = round_up(round_up(total, own) + bytes, alignment);
  }
  return total;
}

class StepPlanner {
 public:
  explicit StepPlanner(LoweredKernel& lowered)
      : lowered_(lowered),
        schedule_(lowered.schedule),
        kernel_(lowered.kernel),
        flow_(lowered.flow),
        steps_(lowered.steps),
        held_(those(flow_.loads(), [&](ValueId id) { return is_held(id); })),
        row_loads_(those(schedule_.values_of(kernel_, Value::Kind::Load),
                         [&](ValueId id) { return is_row_load(id); })) {}

  void plan() {
    match(
        kernel_.rows, [&](rows::OneTile) { plan_one_tile(); },
        [&](const rows::Resident&) { plan_row_loop(); });
  }

 private:
  bool is_row_load(ValueId id) const {
    const Value& load = schedule_.values[id];
    return !flow_.varies_in_row(id) && load.operands.empty() &&
           !(kernel_.ranking && uses_axis(load.index[0], kernel_.ranking->rank.id));
  }

  bool is_held(ValueId load) const {
    const auto* held = std::get_if<registers::Held>(&kernel_.registers);
    return held != nullptr && (held->load_early || flow_.uses(load) > 1 ||
                               std::ranges::count(flow_.sweeps().front().loads, load) > 0);
  }

  /// An asynchronous copy moves at least four aligned bytes, and narrower ones waste registers.
  bool is_worth_keeping(ValueId id) const {
    const Value& load = schedule_.values[id];
    const Access access = access_of(schedule_, kernel_, load.buffer, load.index[0]);
    return flow_.uses(id) > 1 && access.contiguous && access.bytes >= 4 && !is_steady(id);
  }

  /// Threads that take a whole innermost axis at a time see the same values of it throughout.
  bool is_steady(ValueId id) const {
    const Loop& swept = kernel_.swept;
    return kernel_.kept_fastest() && swept.axes.size() > 1 && kernel_.staging == Staging::Direct &&
           swept.axes.back().extent == swept.vector && !lowered_.masks.contains(id) &&
           !moves_with(schedule_.values[id].index[0],
                       Loop{{swept.axes.begin(), swept.axes.end() - 1}});
  }

  SweepStep::From source_of(ValueId id) const {
    using enum SweepStep::From;
    if (is_held(id)) return Held;
    if (holds<registers::Tiered>(kernel_.registers) && is_worth_keeping(id)) return Tiers;
    return is_steady(id) ? Start : Stream;
  }

  /// Whether the block as a whole moves it, through shared memory.
  bool is_block_tile(const Address& stream) const {
    if (kernel_.staging == Staging::FlatTile)
      return is_flat(schedule_, kernel_, stream.buffer, stream.offset);
    return kernel_.staging == Staging::CrossTile && cross_tile_of(schedule_, kernel_, stream);
  }

  /// Places that an earlier kernel found become addresses with no check.
  bool holds_places(ValueId load) const {
    if (schedule_.argument(schedule_.values[load].buffer) != nullptr) return false;
    return std::ranges::any_of(schedule_.values_of(kernel_, Value::Kind::Load), [&](ValueId id) {
      return std::ranges::count(schedule_.values.reachable(schedule_.values[id].operands), load) >
             0;
    });
  }

  /// Past the last row, a block's tile holds anything.
  bool is_staged(ValueId id) const {
    const Value& load = schedule_.values[id];
    return kernel_.staging == Staging::Stash ? is_worth_keeping(id)
                                             : is_block_tile(address_of(load)) && !holds_places(id);
  }

  bool is_vector_gather(ValueId id) const {
    const Value& load = schedule_.values[id];
    const Access access = access_of(schedule_, kernel_, load.buffer, load.index[0]);
    const std::vector<ValueId> needs = schedule_.values.reachable({id});
    return access.contiguous && std::ranges::none_of(needs, [&](ValueId v) {
             return is_in_sweep(schedule_.values[v].level);
           });
  }

  void add_loads(std::vector<ValueId> loads, bool row_ends = false) {
    if (!loads.empty()) steps_.emplace_back(LoadStep{std::move(loads), row_ends});
  }

  /// Every load that can be under way is issued before the first one is needed.
  void plan_one_tile() {
    const std::vector<ValueId> staged =
        those(flow_.loads(), [&](ValueId id) { return is_staged(id); });
    const auto from_shared = [&](ValueId id) { return std::ranges::count(staged, id) > 0; };
    const bool stages = kernel_.staging == Staging::CrossTile ? !staged.empty()
                                                              : kernel_.staging != Staging::Direct;
    if (stages) steps_.emplace_back(StageStep{kernel_.staging, staged});
    add_loads(those(held_, std::not_fn(from_shared)));
    if (const auto* tiers = std::get_if<registers::Tiered>(&kernel_.registers)) {
      steps_.emplace_back(
          TierStep{*tiers, those(flow_.loads(), [&](ValueId id) { return is_worth_keeping(id); })});
    }
    if (kernel_.is_peeled()) add_loads(flow_.loads(), true);
    if (!row_loads_.empty()) steps_.emplace_back(RowLoadStep{row_loads_});
    if (stages)
      steps_.emplace_back(BarrierStep{!staged.empty(), kernel_.staging != Staging::Stash});
    add_loads(those(held_, from_shared));
    add_sweeps();
    add_unstage();
    add_stores(Level::Rank);
    add_stores(Level::Row);
  }

  void plan_row_loop() {
    const auto varies = [&](ValueId id) { return flow_.varies_between_rows(id); };
    add_loads(those(held_, std::not_fn(varies)));
    const size_t loop = steps_.size();
    steps_.emplace_back(RowLoopStep{flow_.reductions(Level::Column), those(held_, varies),
                                    those(row_loads_, varies)});
    add_sweeps();
    add_stores(Level::Row);
    std::get<RowLoopStep>(steps_[loop]).length = steps_.size() - loop - 1;
    add_stores(Level::Column);
  }

  bool is_list(ValueId id) const { return schedule_.values[id].reducer == Reducer::TopK; }

  void add_sweeps() {
    std::set<ValueId> read;
    for (size_t number = 0; number < flow_.sweeps().size(); ++number) {
      const Sweep& work = flow_.sweeps()[number];
      SweepStep sweep{number, {}, those(work.reductions, [&](ValueId id) {
                        return schedule_.values[id].level == Level::Row && !is_list(id);
                      })};
      for (const ValueId id : work.loads)
        sweep.reads.push_back({id, source_of(id), !read.insert(id).second});
      sweep.vector_gathers = those(work.gathers, [&](ValueId id) { return is_vector_gather(id); });
      sweep.backwards = holds<registers::Tiered>(kernel_.registers) && number % 2 == 1;
      const i64 bytes = sweep.state_bytes = joint_state_bytes(schedule_, sweep.row_reductions);
      steps_.emplace_back(std::move(sweep));
      for (const ValueId id : work.reductions) {
        if (is_list(id)) steps_.emplace_back(SortStep{id});
      }
      if (bytes == 0) continue;
      const i64 lanes = lanes_in_warp(kernel_);
      steps_.emplace_back(CombineStep{number, bytes, lanes, kernel_.swept.threads / lanes,
                                      kernel_.swept.grid, kernel_.combine,
                                      number + 1 < flow_.sweeps().size()});
    }
  }

  void add_unstage() {
    UnstageStep unstage;
    for (const Sweep& sweep : flow_.sweeps()) {
      for (const Store& store : sweep.stores) {
        if (store.level == Level::Element && is_block_tile(address_of(store)))
          unstage.tiles.push_back({store.buffer, store.index[0], &sweep == &flow_.sweeps().back()});
      }
    }
    if (unstage.tiles.empty()) return;
    // Most blocks do not outlive a final combine across blocks, so the tiles go out before it.
    const bool last = holds<CombineStep>(steps_.back()) && kernel_.staging == Staging::CrossTile;
    steps_.insert(steps_.end() - (last ? 1 : 0), {BarrierStep{.block = true}, std::move(unstage)});
  }

  void add_stores(Level level) {
    if (!kernel_.has_stores(level)) return;
    steps_.emplace_back(StoreStep{
        level, those(kernel_.stores, [&](const Store& store) { return store.level == level; })});
  }

  const LoweredKernel& lowered_;
  const Schedule& schedule_;
  const Kernel& kernel_;
  const Dataflow& flow_;
  std::vector<Step>& steps_;
  std::vector<ValueId> held_;
  std::vector<ValueId> row_loads_;  ///< Of one value a row, at addresses known from the start.
};

}  // namespace

std::vector<ValueId> SweepStep::loads(From from) const {
  std::vector<ValueId> found;
  for (const Read& read : reads) {
    if (read.from == from) found.push_back(read.load);
  }
  return found;
}

LoweredKernel lower_kernel(const Schedule& schedule, const Kernel& kernel, Dataflow flow) {
  LoweredKernel lowered{schedule, kernel, std::move(flow)};
  if (kernel.masked_loads == MaskedLoads::Skipped)
    lowered.masks = masks_of(schedule, kernel, lowered.flow);
  StepPlanner(lowered).plan();
  return lowered;
}

LoweredKernel lower_kernel(const Schedule& schedule, const Kernel& kernel) {
  return lower_kernel(schedule, kernel, Dataflow(schedule, kernel));
}

bool LoweredKernel::compensates(ValueId reduction) const {
  const Value& value = schedule.values[reduction];
  return kernel.folding == Folding::Compensated && value.level != Level::Group &&
         accumulates_error(value);
}

bool accumulates_error(const Value& reduction) {
  return traits_of(reduction.reducer).adds && !is_exact(reduction.type);
}

std::vector<ValueId> scans_of(const Schedule& schedule, const Kernel& kernel) {
  if (!kernel.has_scans()) return {};
  return those(schedule.values_of(kernel, Value::Kind::Reduce),
               [&](ValueId id) { return schedule.values[id].level == Level::Element; });
}

ValueId list_of(const Schedule& schedule, const Kernel& kernel) {
  return those(schedule.values_of(kernel, Value::Kind::Reduce),
               [&](ValueId id) { return schedule.values[id].reducer == Reducer::TopK; })
      .at(0);
}

i64 state_bytes(const Schedule& schedule, const Value& reduction) {
  const i64 size = std::max(4, size_of(reduction.type));
  if (!is_arg(reduction.reducer)) return size * field_count(reduction.reducer);
  return 2 * std::max<i64>(size, size_of(schedule.values[reduction.operands[1]].type));
}

i64 lanes_in_warp(const Kernel& kernel) {
  const i64 room = kernel.lanes == Lanes::AcrossRows
                       ? std::max<i64>(1, kWarpSize / kernel.kept.threads)
                       : kWarpSize;
  return std::min(kernel.swept.threads, room);
}

}  // namespace redtune
