#include "cost_model/features.h"

#include <algorithm>
#include <cmath>

#include "cost_model/analysis.h"
#include "cost_model/run_lengths.h"
#include "cost_model/streams.h"
#include "ir/schedule/chains.h"

namespace redtune {
namespace {

class Extractor {
 public:
  Extractor(const Schedule& schedule, const Kernel& kernel)
      : schedule_(schedule),
        target_(*schedule.target),
        kernel_(kernel),
        lowered_(lower_kernel(schedule, kernel)),
        flow_(lowered_.flow),
        analysis_(analyse(lowered_)) {}

  KernelFeatures run() && {
    add_limits();
    add_occupancy();
    add_tiling();
    add_memory();
    add_combines();
    add_instructions();
    add_ways();
    add_scans();
    add_list();
    add_runs();
    constexpr i64 kShortGroup = 4;  // A vector may take several.
    const bool plain = kernel_.has_plain_sweeps() && !Range{1, kShortGroup}.contains(kernel_.group);
    const bool first = &kernel_ == schedule_.kernels.data();
    return {analysis_.total_us, first ? at_peak_us() : 0, std::move(values_), plain ? 1 : 2};
  }

 private:
  void add(double value) { values_.push_back(static_cast<float>(value)); }
  void add_flag(bool value) { add(value ? 1 : 0); }
  template <class Number>
  void add_log(Number value) {
    add(std::log2(std::max(static_cast<double>(value), 1.0 / 64)));
  }
  static double ratio(double a, double b) { return b > 0 ? a / b : 1; }
  double at(const Expr& e) const { return static_cast<double>(schedule_.domain.usually(e)); }
  double at_peak_us() const { return analysis_.needed_bytes / (1000 * target_.bandwidth_gbs); }
  double threads() const { return static_cast<double>(kernel_.threads()); }
  /// The threads that one SM runs at once.
  double active_threads() const {
    return threads() * std::min(analysis_.resident_blocks, analysis_.blocks / target_.sm_count);
  }

  void add_limits() {
    const Analysis& a = analysis_;
    add_log(a.total_us);
    for (const double limit : {a.memory_us, a.issue_us, a.load_units_us, a.latency_us, a.tail_us})
      add(limit / a.total_us);
    add(at_peak_us() / a.total_us);
    add_flag(&kernel_ != schedule_.kernels.data());
    add_flag(&kernel_ != &schedule_.kernels.back());
  }

  void add_occupancy() {
    const double per_sm = analysis_.blocks / target_.sm_count;
    const double waves = ratio(per_sm, analysis_.resident_blocks);
    add_log(per_sm);
    add(ratio(per_sm, std::ceil(per_sm)));
    add_log(std::max(waves, 1.0));
    add(waves > 1 ? waves / std::ceil(waves) : 1);
    add_log(threads());
    add_log(analysis_.resident_blocks);
    add(active_threads() / target_.threads_per_sm);
    add_log(analysis_.registers);
    add(analysis_.registers * threads() / target_.registers_per_sm);
    add(analysis_.shared_bytes * analysis_.resident_blocks /
        static_cast<double>(target_.shared_per_sm));
  }

  void add_tiling() {
    for (const Loop* loop : {&kernel_.kept, &kernel_.swept}) {
      for (const i64 factor : {loop->unroll, loop->threads, loop->vector}) add_log(factor);
      // The share of the tiles' places that hold an element.
      const double steps = std::ceil(ratio(at(loop->tiles()), at(loop->grid)));
      add(ratio(at(loop->vectors()), steps * at(loop->grid) * static_cast<double>(loop->tile())));
      add_log(steps);
      add_flag(loop->axes.size() > 1);
      add_flag(!schedule_.domain.divides(loop->tile() * loop->vector, loop->extent()));
    }
    add_flag(!kernel_.swept.extent().is_constant());
    add_flag(kernel_.swept.serial);
    // The last step is guarded, so what it loads is not in flight together with the others.
    add(kernel_.swept.serial &&
                at(kernel_.swept.vectors()) < static_cast<double>(kernel_.swept.tile())
            ? 1
            : 0);
    const auto* held = std::get_if<registers::Held>(&kernel_.registers);
    const bool is_held = held != nullptr;
    for (const bool flag :
         {kernel_.kept_fastest(), kernel_.is_peeled(), kernel_.staging == Staging::FlatTile,
          is_held && held->load_early, lowered_.has<RowLoopStep>(), kernel_.group > 0,
          is_held && !held->widened, is_held && held->widened, kernel_.staging == Staging::Stash})
      add_flag(flag);
  }

  void add_memory() {
    const Address main = main_stream(schedule_, kernel_).value_or(address_of(kernel_.stores[0]));
    const Loop& fast = kernel_.fastest();
    const Loop& slow = kernel_.slowest();
    const Access access = access_of(schedule_, kernel_, main.buffer, main.offset);
    const i64 size = size_of(schedule_.buffers[main.buffer].type);
    const double pitch = stride_bytes(schedule_, main.buffer, main.offset, slow);
    const double step_bytes = ratio(analysis_.needed_bytes - analysis_.written_bytes,
                                    analysis_.blocks * analysis_.row_steps * threads());
    const bool staged = lowered_.has<StageStep>();
    const double in_flight = staged ? step_bytes : ratio(step_bytes, analysis_.steps);

    add_log(size);
    add_log(access.bytes);
    add_log(std::min<i64>(fast.threads, kWarpSize) * fast.vector * size);
    add_log(fast.tile() * fast.vector * size);
    add_log(pitch + 1);
    for (const double unit : {32, 128, 4096}) add_flag(std::fmod(pitch, unit) == 0);
    add_log(in_flight + 1);
    add_log(in_flight * active_threads() * target_.sm_count / target_.bandwidth_gbs + 1);
    add_log(step_bytes * threads() + 1);
    add_log(ratio(analysis_.moved_bytes, analysis_.needed_bytes));
    add(ratio(analysis_.written_bytes, analysis_.needed_bytes));
    add_log(analysis_.needed_bytes / static_cast<double>(target_.l2_bytes) * 64);
    add_log(flow_.loads().size() + 1);
    add_flag(schedule_.argument(main.buffer) == nullptr);
  }

  void add_combines() {
    i64 state = 0;
    for (const SweepStep* sweep : lowered_.all<SweepStep>()) state += sweep->state_bytes;
    add(static_cast<double>(flow_.sweeps().size()));
    add_log(state + 1);
    add_log(lanes_in_warp(kernel_));
    add_log(kernel_.swept.threads / lanes_in_warp(kernel_));
    add_log(at(kernel_.swept.grid));
    add_flag(holds<combine::Cluster>(kernel_.combine));
    add_flag(meets_in_workspace(kernel_.combine));
    add_flag(holds<combine::SecondKernel>(kernel_.combine));
    add(holds<combine::Cluster>(kernel_.combine)
            ? ratio(at(kernel_.swept.grid), analysis_.resident_blocks * target_.max_cluster)
            : 0);
  }

  void add_instructions() {
    double arithmetic = 0;
    double special = 0;
    double searches = 0;
    double doubles = 0;
    for (const Sweep& sweep : flow_.sweeps()) {
      for (const auto* ids : {&sweep.values, &sweep.reductions}) {
        for (const ValueId id : *ids) {
          const Value& value = schedule_.values[id];
          const bool reduces = value.kind == Value::Kind::Reduce;
          if (!reduces && value.kind != Value::Kind::Compute) continue;
          const bool slow =
              reduces ? value.reducer == Reducer::ExpSum || value.reducer == Reducer::WeightedExpSum
                      : is_transcendental(value.op);
          ++(slow ? special : reduces && is_arg(value.reducer) ? searches : arithmetic);
          doubles += size_of(value.type) >= 8 ? 1 : 0;
        }
      }
    }
    for (const double count : {arithmetic, special, searches, doubles}) add_log(count + 1);
    add_log(analysis_.instructions + 1);
    add_log(analysis_.wavefronts + 1);
  }

  /// The rarer ways to load, to hold, to combine and to launch.
  void add_ways() {
    for (const bool flag :
         {kernel_.gathers == Gathers::ByVector, kernel_.masked_loads == MaskedLoads::Skipped,
          kernel_.staging == Staging::CrossTile, holds<registers::Tiered>(kernel_.registers),
          holds<combine::Polled>(kernel_.combine), holds<combine::Grid>(kernel_.combine),
          holds<sharing::Dealt>(kernel_.sharing), kernel_.follows(), kernel_.order.has_value()})
      add_flag(flag);
    for (const Role role : {Role::ClearSlots, Role::RestOfRuns, Role::MergePieces, Role::PickChunks,
                            Role::SweepPicks})
      add_flag(kernel_.role == role);
    add_log(kernel_.group + 1);
    add_log(kernel_.groups_in_vector());
    add_log(kernel_.order ? chains_per_thread(kernel_) : 1);
  }

  void add_scans() {
    const auto* tree = std::get_if<scans::LookBack>(&kernel_.scans);
    add_flag(kernel_.has_scans());
    add_flag(holds<scans::AcrossCluster>(kernel_.scans));
    add_flag(tree != nullptr);
    add_log(tree != nullptr ? tree->radix : 1);
  }

  void add_list() {
    const Ranking list = kernel_.ranking.value_or(Ranking{});
    const auto count = static_cast<double>(list.count);
    add_flag(kernel_.ranking.has_value());
    add_flag(list.by_rounds);
    add_flag(kernel_.ranking && !list.is_sorted());
    add_log(count + 1);
    for (const i64 size : {list.room, kernel_.swept.threads, kernel_.swept.tile()})
      add_log(ratio(static_cast<double>(size), count));
  }

  void add_runs() {
    const bool has_runs = kernel_.longest_run.has_value();
    const LongestRun longest = longest_run_in(*schedule_.signature, schedule_.domain.typical);
    const auto span = has_runs ? static_cast<double>(kernel_.swept.span()) : 0;
    add_flag(has_runs);
    add_flag(kernel_.lanes == Lanes::AcrossOwnRows);
    add_log(ratio(at(kernel_.swept.extent()), span));
    add_log(ratio(std::min(at(kernel_.longest_run.value_or(0)), longest.length), span));
    add_log(has_runs ? longest.share * analysis_.blocks + 1 : 1);
    add_flag(kernel_.ahead.has_value());
    add(kernel_.ahead ? ratio(static_cast<double>(kernel_.ahead->blocks),
                              analysis_.resident_blocks * target_.sm_count)
                      : 0);
  }

  const Schedule& schedule_;
  const Target& target_;
  const Kernel& kernel_;
  LoweredKernel lowered_;
  const Dataflow& flow_;
  Analysis analysis_;
  std::vector<float> values_;
};

}  // namespace

std::vector<KernelFeatures> features_of(const Schedule& schedule) {
  std::vector<KernelFeatures> features;
  for (const Kernel& kernel : schedule.kernels)
    features.push_back(Extractor(schedule, kernel).run());
  return features;
}

}  // namespace redtune
