#include "cost_model/analysis.h"

#include <algorithm>
#include <cmath>

#include "cost_model/run_lengths.h"
#include "cost_model/streams.h"
#include "cost_model/team_work.h"
#include "ir/schedule/chains.h"
#include "ir/schedule/resources.h"
#include "ir/schedule/runs.h"
#include "ir/schedule/stretches.h"

namespace redtune {
namespace {

constexpr double kLaunchUs = 1.2;
constexpr double kEarlyLaunchUs = 0.5;
constexpr double kSharedLaunchUs = 0.05;
constexpr double kCooperativeLaunchUs = 1.5;
constexpr double kDramLatencyUs = 0.6;
constexpr double kUsableBandwidth = 0.95;
constexpr double kSmBytesPerClock = 40;
constexpr double kBlockStartClocks = 160;

int instructions(Cost cost) {
  switch (cost) {
    case Cost::Simple: return 1;
    case Cost::Hardware: return 4;
    case Cost::Division:
    case Cost::Library: return 10;
  }
  return 0;
}

double instructions(const Value& value) {
  const double width = is_complex(value.type) ? 4 : size_of(value.type) == 8 ? 2 : 1;
  if (value.kind == Value::Kind::Reduce) return width * traits_of(value.reducer).instructions;
  if (value.kind == Value::Kind::Compute) return width * instructions(traits_of(value.op).cost);
  return value.kind == Value::Kind::Load ? 1 : 0;
}

/// Empty unless the kernel follows another, or is followed.
JointLayout layout_around(const Schedule& schedule, const Kernel& kernel) {
  for (const std::span<const Kernel> launch : schedule.launches()) {
    if (launch.back().follows() && launch.data() <= &kernel && &kernel <= &launch.back())
      return joint_layout(schedule, launch);
  }
  return {};
}

class Analyser {
 public:
  explicit Analyser(const LoweredKernel& lowered)
      : lowered_(lowered),
        schedule_(lowered.schedule),
        target_(*schedule_.target),
        kernel_(lowered.kernel),
        flow_(lowered.flow),
        on_chip_(layout_around(schedule_, kernel_)),
        clocks_per_us_(1000 * target_.clock_ghz),
        blocks_(at(kernel_.kept.grid) * at(kernel_.swept.grid)),
        row_steps_(steps(kernel_.kept)),
        steps_(kernel_.longest_run ? steps_in_runs(schedule_, kernel_) : steps(kernel_.swept)),
        vectors_(static_cast<double>(kernel_.kept.unroll * kernel_.swept.unroll)) {}

  Analysis run() && {
    Analysis& a = result_;
    const bool early = target_.has_dependent_launch() && &kernel_ != schedule_.kernels.data();
    a.total_us = holds<combine::Grid>(kernel_.combine)    ? kCooperativeLaunchUs
                 : !holds<sharing::None>(kernel_.sharing) ? kSharedLaunchUs
                 : early                                  ? kEarlyLaunchUs
                                                          : kLaunchUs;
    if (blocks_ == 0) return a;
    a.blocks = blocks_;
    a.steps = steps_;
    a.row_steps = row_steps_;
    a.registers = static_cast<double>(estimate_registers(lowered_));
    a.shared_bytes = at(max(shared_layout(lowered_).bytes, on_chip_.bytes));
    a.resident_blocks = resident_blocks();
    concurrent_ = std::min(blocks_, a.resident_blocks * target_.sm_count);
    for (const Step& step : lowered_.steps) std::visit([&](const auto& each) { add(each); }, step);

    if (reads_ahead_in_vain()) a.moved_bytes *= 1.3;  // L2 drops some of it unread.

    const double per_sm = std::ceil(blocks_ / target_.sm_count);
    const double warps = per_sm * row_steps_ * static_cast<double>(kernel_.threads()) / kWarpSize;
    const double waves = (blocks_ / concurrent_ + std::ceil(blocks_ / concurrent_)) / 2;
    a.memory_us = std::max(a.moved_bytes / (1000 * kUsableBandwidth * target_.bandwidth_gbs),
                           a.moved_bytes / blocks_ * per_sm / (kSmBytesPerClock * clocks_per_us_));
    a.issue_us =
        std::max(warps * a.instructions / 3.5, per_sm * kBlockStartClocks) / clocks_per_us_;
    a.load_units_us = warps * a.wavefronts / clocks_per_us_;
    a.latency_us = waves * row_steps_ * (chain_us_ + 2 * a.instructions / clocks_per_us_);

    double sum = 0;
    for (const double limit : {a.memory_us, a.issue_us, a.load_units_us, a.latency_us})
      sum += std::pow(limit, 4);
    // A block loads nothing while it lists, and blocks that start together also list together.
    const double idle = kernel_.ranking ? std::max(0.25, 1 / (1 + waves)) : 0;
    a.tail_us += idle * std::min(a.memory_us, std::max(a.issue_us, a.latency_us));
    a.total_us += std::pow(sum, 0.25) + a.tail_us;
    return a;
  }

 private:
  double at(const Expr& e) const { return static_cast<double>(schedule_.domain.usually(e)); }
  double steps(const Loop& loop) const {
    return std::max(1.0, std::ceil(at(loop.tiles()) / std::max(1.0, at(loop.grid))));
  }

  double resident_blocks() const {
    const i64 registers = round_up(static_cast<i64>(result_.registers), 8);
    const auto by_shared = static_cast<i64>(static_cast<double>(target_.shared_per_sm) /
                                            (result_.shared_bytes + kReservedShared));
    return static_cast<double>(std::max<i64>(
        kernel_.blocks_per_sm.value_or(1),
        std::min<i64>({target_.blocks_per_sm, target_.threads_per_sm / kernel_.threads(),
                       target_.registers_per_sm / (registers * kernel_.threads()), by_shared})));
  }

  /// Counts one stream's traffic and its cost in the load units. Returns its elements' bytes.
  double add(const Address& stream, double dram_share, Path path) {
    const StreamCost cost = cost_of(schedule_, kernel_, stream, path);
    const double bytes = stream_bytes(schedule_, kernel_, stream, schedule_.domain.typical);
    result_.moved_bytes += dram_share * bytes * cost.waste;
    result_.wavefronts += steps_ * vectors_ * cost.wavefronts;
    result_.instructions += steps_ * vectors_ * cost.instructions;
    return bytes;
  }

  // A load is charged to the sweep that first uses it, and its barrier to that sweep's wait. Once
  // a kernel stages, all its loads count as staged: the learnt model was fitted to that.
  void add(const StageStep& step) { staged_ = step.how != Staging::CrossTile; }
  void add(const TierStep& /*step*/) {}
  void add(const LoadStep& /*step*/) {}
  void add(const BarrierStep& /*step*/) {}
  void add(const UnstageStep& /*step*/) { chain_us_ += staged_ ? 0 : 0.1; }
  void add(const RowLoopStep& /*step*/) {}

  /// A few values a row are part of the fixed costs. Unrolled stages have many.
  void add(const RowLoadStep& step) {
    constexpr size_t kFew = 4;
    if (step.loads.size() <= kFew) return;
    const auto rows = static_cast<double>(kernel_.kept.unroll * kernel_.kept.vector);
    const auto rows_in_warp = kWarpSize / static_cast<double>(lanes_in_warp(kernel_));
    for (const ValueId id : step.loads) {
      const Value& load = schedule_.values[id];
      const double bytes =
          stream_bytes(schedule_, kernel_, address_of(load), schedule_.domain.typical);
      const double apart = stride_bytes(schedule_, load.buffer, load.index[0], kernel_.kept);
      result_.needed_bytes += bytes;
      result_.moved_bytes += bytes;
      result_.wavefronts += rows * std::max(1.0, rows_in_warp * std::min(1.0, apart / kLine));
    }
    for (const ValueId id : schedule_.values_of(kernel_)) {
      if (!flow_.varies_in_row(id))
        result_.instructions += rows * instructions(schedule_.values[id]);
    }
    chain_us_ += kDramLatencyUs;
  }

  void add(const StoreStep& step) {
    if (step.level == Level::Column) return;  // Its few partial results are negligible.
    const double each = step.level == Level::Rank ? at(kernel_.list().rank.extent) : 1;
    for (const Store& store : step.stores) {
      const double bytes =
          each * at(kernel_.kept.extent()) * size_of(schedule_.buffers[store.buffer].type);
      add_written(bytes);
      result_.moved_bytes += bytes;
    }
  }

  /// The share of what a later sweep reads again that comes from DRAM.
  double share_read_twice() const {
    const double tile =
        concurrent_ * vectors_ * static_cast<double>(kernel_.threads()) * kVectorBytes;
    const double cache = 0.4 * static_cast<double>(target_.l2_bytes);
    const std::vector<const TierStep*> tiers = lowered_.all<TierStep>();
    if (tiers.empty()) return staged_ ? 0 : tile * steps_ < cache ? 0.15 : 0.8;
    const registers::Tiered& held = tiers[0]->tiles;
    const double excess =
        std::max(0.0, steps_ - static_cast<double>(held.in_registers + held.in_shared));
    const double cached =
        std::min(excess, cache / tile / static_cast<double>(tiers[0]->loads.size()));
    return (0.15 * cached + 0.8 * (excess - cached)) / steps_;
  }

  /// Whether the block has just touched it, in an earlier kernel of its launch.
  bool is_at_hand(BufferId buffer) const {
    if (!kernel_.follows()) return false;
    const auto touches = [&](const Kernel& earlier) {
      return reads(schedule_, earlier, buffer) ||
             std::ranges::count(earlier.stores, buffer, &Store::buffer) > 0;
    };
    return std::ranges::any_of(
        schedule_.launch_ending_with(&kernel_ - schedule_.kernels.data() - 1), touches);
  }

  /// The same for what a sweep reads first.
  double share_read_once(ValueId load) const {
    constexpr double kUnmasked = 0.7;  // A guess, since it depends on the data.
    const BufferId buffer = schedule_.values[load].buffer;
    if (is_at_hand(buffer)) return on_chip_.temporaries.contains(buffer) ? 0 : share_read_twice();
    if (holds<sharing::Dealt>(kernel_.sharing) && reads(schedule_, (&kernel_)[-1], buffer))
      return 0.3;
    return lowered_.masks.contains(load) ? kUnmasked : 1;
  }

  void add(const SweepStep& step) {
    const Sweep& sweep = lowered_.work_of(step);
    double wait = 0;
    for (const auto& [id, from, again] : step.reads) {
      const bool held = from == SweepStep::From::Held;
      if ((again && held) || from == SweepStep::From::Start) continue;
      const Value& load = schedule_.values[id];
      const bool cached = again || is_at_hand(load.buffer) ||
                          schedule_.argument(load.buffer) == nullptr ||
                          (!flow_.varies_between_rows(id) && blocks_ > concurrent_);
      const double share = again ? share_read_twice() : share_read_once(id);
      const double bytes = add(address_of(load), share, staged_ ? Path::Shared : Path::Global);
      result_.needed_bytes += again ? 0 : share * bytes;
      if (again && from == SweepStep::From::Tiers)
        wait = std::max(wait, share * kDramLatencyUs);
      else if (step.number == 0 || !(held || (again && staged_)))
        wait = std::max(wait, cached ? kL2LatencyUs : kDramLatencyUs);
    }
    wait += add_gathers(step);
    if (const auto* tiers = std::get_if<registers::Tiered>(&kernel_.registers))
      wait = std::max(std::min(wait, kL2LatencyUs), wait / static_cast<double>(tiers->ahead + 1)) *
             (1 - static_cast<double>(tiers->in_registers) / (steps_ + 1));
    chain_us_ += wait * (staged_ ? 1.3 : steps_);
    for (const Store& store : sweep.stores) {
      if (on_chip_.temporaries.contains(store.buffer))
        add(address_of(store), 0, Path::Shared);
      else
        add_written(add(address_of(store), 1.08,
                        kernel_.staging == Staging::FlatTile ? Path::Shared : Path::Global));
    }

    double per_element = 0;
    for (const auto* ids : {&sweep.values, &sweep.reductions}) {
      for (const ValueId id : *ids) per_element += instructions(schedule_.values[id]);
    }
    result_.instructions +=
        steps_ * (10 + vectors_ * static_cast<double>(kernel_.kept.vector * kernel_.swept.vector) *
                           per_element) +
        (kernel_.is_peeled() ? 40 : 15);
    for (size_t i = 0; i < sweep.scans.size(); ++i) add(scan_work(schedule_, kernel_, steps_));
    if (kernel_.longest_run) add_runs(*kernel_.longest_run, wait);
  }

  void add(Work work) {
    result_.instructions += work.instructions;
    chain_us_ += work.latency_us;
  }
  void add(const SortStep& step) { add(list_work(schedule_, kernel_, step.list, steps_)); }

  /// Lengths come from data. A block's warps wait for its longest run unless they have their own,
  /// and nothing hides the latencies of the longest of all.
  void add_runs(const Expr& limit, double wait) {
    constexpr double kForItsBounds = 60;
    constexpr double kWaitsForOtherWarps = 3;
    const bool together = kernel_.swept.threads > lanes_in_warp(kernel_);
    result_.instructions += kForItsBounds;
    chain_us_ += wait * (together ? kWaitsForOtherWarps : 1);
    const double length = kernel_.role == Role::MergePieces
                              ? at(limit) * longest_run_.share
                              : std::min(at(limit), longest_run_.length);
    // The share of that run's time in which the rest of the launch is done already.
    const double exposed = holds<sharing::Dealt>(kernel_.sharing) ? 0.2 : 0.7;
    result_.tail_us += exposed * (wait + 0.1) * length / static_cast<double>(kernel_.swept.span());
  }

  /// Whether its address follows from another load of the same buffer, as in a binary search.
  /// Neighbouring threads then take nearly the same path, which stays in the cache.
  bool is_probe(const Value& load) const {
    return std::ranges::any_of(schedule_.values.reachable(load.operands), [&](ValueId id) {
      return schedule_.values[id].kind == Value::Kind::Load &&
             schedule_.values[id].buffer == load.buffer;
    });
  }

  bool is_on_run(const Value& load) const {
    return !uses(along_run(schedule_, kernel_, load.index[0]), Atom::Kind::Data);
  }
  /// A block's number says where its data lies only if no run is much of the axis.
  bool reads_ahead_in_vain() const { return kernel_.ahead && longest_run_.share > 0.02; }
  bool is_read_ahead(BufferId buffer) const {
    return kernel_.ahead && !reads_ahead_in_vain() &&
           std::ranges::count(kernel_.ahead->inputs, buffer) > 0;
  }

  /// Returns the wait for them, which follows that for their indices.
  double add_gathers(const SweepStep& step) {
    double wait = 0;
    for (const ValueId id : lowered_.work_of(step).values) {
      const Value& load = schedule_.values[id];
      if (load.kind != Value::Kind::Load || load.operands.empty()) continue;
      const bool singly = std::ranges::count(step.vector_gathers, id) == 0;
      const bool again = kernel_.longest_run && step.number > 0;
      const double share = again || is_probe(load) || is_at_hand(load.buffer) ? 0 : 1;
      result_.needed_bytes +=
          share * add(address_of(load), share, singly ? Path::Singly : Path::Global);
      // In a run, what a gather's index comes from is a gather too.
      const double before = kernel_.longest_run && !is_on_run(load) ? wait : 0;
      wait = std::max(
          wait, before + (again || is_read_ahead(load.buffer) ? kL2LatencyUs : kDramLatencyUs));
    }
    return wait;
  }

  void add(const CombineStep& step) {
    const double words = static_cast<double>(step.state_bytes) / 4;
    const auto rows = static_cast<double>(kernel_.kept.unroll * kernel_.kept.vector);
    const double shuffles = std::log2(static_cast<double>(step.lanes * step.warps));
    result_.instructions += rows * words * (3 * shuffles + 4);
    chain_us_ += 0.015 * words * shuffles + (step.warps > 1 ? 0.05 : 0);
    for (const FoldStep& fold : fold_steps(kernel_)) {
      const bool shuffled = fold.across != FoldStep::Across::OwnRegisters;
      const double each = shuffled ? 2 * words * std::log2(static_cast<double>(fold.count)) : 0.5;
      result_.instructions += rows * static_cast<double>(fold.held - 1) * each;
    }
    const double parts = at(step.blocks);
    if (holds<combine::Cluster>(step.across)) {
      chain_us_ += step.broadcast ? 0.6 : 0.3;
      result_.tail_us += 0.3;
      return;
    }
    if (meets_in_workspace(step.across) && parts > 1) {
      const bool polls = holds<combine::Polled>(step.across);
      chain_us_ += polls ? 0.05 : 0.5;
      result_.tail_us +=
          (polls ? 0.2 : 0.4) +
          kL2LatencyUs * std::ceil(parts / static_cast<double>(4 * step.lanes * step.warps));
    }
    if (holds<combine::Grid>(step.across)) {
      const double merged = parts * static_cast<double>(kernel_.kept.span() * step.state_bytes);
      result_.tail_us += result_.resident_blocks * merged / (kSmBytesPerClock * clocks_per_us_);
    }
    result_.moved_bytes += at(kernel_.kept.extent()) * std::max(0.0, parts - 1) * words * 4;
  }

  void add_written(double bytes) {
    result_.needed_bytes += bytes;
    result_.written_bytes += bytes;
  }

  const LoweredKernel& lowered_;
  const Schedule& schedule_;
  const Target& target_;
  const Kernel& kernel_;
  const Dataflow& flow_;
  JointLayout on_chip_;
  LongestRun longest_run_ = longest_run_in(*schedule_.signature, schedule_.domain.typical);
  double clocks_per_us_;
  double blocks_;
  double row_steps_;
  double steps_;
  double vectors_;  ///< Of one thread in one step.

  double concurrent_ = 0;  ///< Blocks that run at once.
  bool staged_ = false;
  double chain_us_ = 0;  ///< The latencies of one block for one tile of rows.
  Analysis result_;
};

}  // namespace

Analysis analyse(const LoweredKernel& lowered) { return Analyser(lowered).run(); }

}  // namespace redtune
