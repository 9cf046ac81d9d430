// A kernel is held back by DRAM, by its instructions, by the load units, or by the chain of
// latencies that each block goes through. The estimate is a soft maximum of the four.
#include "cost_model/estimate.h"

#include <algorithm>
#include <cmath>

#include "ir/resources.h"

namespace redtune {
namespace {

constexpr double kLaunchUs = 1.2;
constexpr double kEarlyLaunchUs = 0.5;
constexpr double kDramLatencyUs = 0.6;
constexpr double kL2LatencyUs = 0.25;
constexpr double kUsableBandwidth = 0.95;
constexpr double kSmBytesPerClock = 40;
constexpr double kBlockStartClocks = 160;
constexpr double kLine = 128;

double instructions(const Value& value) {
  const double width = is_complex(value.type) ? 4 : size_of(value.type) == 8 ? 2 : 1;
  if (value.kind == Value::Kind::Reduce) {
    return width * (value.reducer == Reducer::ExpSum    ? 6
                    : value.reducer == Reducer::Moments ? 4
                    : is_arg(value.reducer)             ? 4
                                                        : 1);
  }
  if (value.kind != Value::Kind::Compute) return value.kind == Value::Kind::Load ? 1 : 0;
  if (value.op == Op::Exp || value.op == Op::Exp2 || value.op == Op::Rsqrt) return 4 * width;
  const bool slow =
      (value.op >= Op::Div && value.op <= Op::Pow) || (value.op >= Op::Log && value.op <= Op::Erf);
  return width * (slow ? 10 : 1);
}

class KernelEstimate {
 public:
  KernelEstimate(const Schedule& schedule, const Kernel& kernel)
      : schedule_(schedule),
        target_(*schedule.target),
        kernel_(kernel),
        flow_(schedule, kernel),
        clocks_per_us_(1000 * target_.clock_ghz),
        blocks_(at(kernel.kept.grid) * at(kernel.swept.grid)),
        row_steps_(steps(kernel.kept)),
        steps_(steps(kernel.swept)),
        vectors_(static_cast<double>(kernel.kept.unroll * kernel.swept.unroll)) {}

  double microseconds() {
    if (blocks_ == 0) return 0;
    const double concurrent = std::min(blocks_, resident_blocks() * target_.sm_count);
    for (const Sweep& sweep : flow_.sweeps()) add(sweep, concurrent);

    const double sms = std::min<double>(blocks_, target_.sm_count);
    const double per_sm = std::ceil(blocks_ / sms);
    const double warps = per_sm * row_steps_ * static_cast<double>(kernel_.threads()) / kWarpSize;
    const double memory = std::max(bytes_ / (1000 * kUsableBandwidth * target_.bandwidth_gbs),
                                   bytes_ / blocks_ * per_sm / (kSmBytesPerClock * clocks_per_us_));
    const double issue =
        std::max(warps * instructions_ / 3.5, per_sm * kBlockStartClocks) / clocks_per_us_;
    const double load_units = warps * wavefronts_ / clocks_per_us_;
    const double own_latency = latency_us_ + 2 * instructions_ / clocks_per_us_;
    const double waves = (blocks_ / concurrent + std::ceil(blocks_ / concurrent)) / 2;
    double sum = 0;
    for (const double limit : {memory, issue, load_units, waves * row_steps_ * own_latency})
      sum += std::pow(limit, 4);
    return std::pow(sum, 0.25) + tail_us_;
  }

 private:
  double at(const Expr& e) const { return static_cast<double>(schedule_.domain.usually(e)); }
  double steps(const Loop& loop) const {
    return std::max(1.0, std::ceil(at(loop.tiles()) / std::max(1.0, at(loop.grid))));
  }

  double resident_blocks() const {
    constexpr double kReservedShared = 1024;
    const i64 registers = round_up(estimate_registers(schedule_, kernel_, flow_), 8);
    const auto by_shared =
        static_cast<i64>(static_cast<double>(target_.shared_per_sm) /
                         (at(shared_layout(schedule_, kernel_, flow_).bytes) + kReservedShared));
    return static_cast<double>(std::max<i64>(
        1, std::min<i64>({target_.blocks_per_sm, target_.threads_per_sm / kernel_.threads(),
                          target_.registers_per_sm / (registers * kernel_.threads()), by_shared})));
  }

  double stride(const Address& stream, const Loop& loop) const {
    const std::optional<Expr> step =
        loop.axes.empty() ? Expr(0) : stride_along(stream.offset, loop.axes.back().id);
    const bool known = step && !uses(*step, Atom::Kind::Axis) && !uses(*step, Atom::Kind::Data);
    return known ? std::abs(at(*step)) * size_of(schedule_.buffers[stream.buffer].type) : kLine;
  }

  /// Counts one stream's bytes from memory, and its cost in the load units.
  void add(const Address& stream, double dram_share, bool from_shared) {
    const Loop& fast = kernel_.kept_fastest ? kernel_.kept : kernel_.swept;
    const Loop& slow = kernel_.kept_fastest ? kernel_.swept : kernel_.kept;
    const Access access = access_of(schedule_, kernel_, stream.buffer, stream.offset);
    const double size = size_of(schedule_.buffers[stream.buffer].type);
    double bytes = size;
    for (const Loop* loop : {&fast, &slow}) {
      for (const Axis& axis : loop->axes)
        bytes *= uses_axis(stream.offset, axis.id) ? at(axis.extent) : 1;
    }
    const double near = stride(stream, fast);
    const double far = stride(stream, slow) * static_cast<double>(slow.vector);
    const double run = static_cast<double>(fast.tile() * fast.vector) * size;
    const bool dense = far <= run || run >= 2 * kLine || from_shared;
    bytes_ += dram_share * bytes * std::clamp(near / size, 1.0, 32 / size) *
              (dense ? 1 : std::max(1.02, std::sqrt(0.75 * kLine / run)));

    const double lanes = std::min<double>(static_cast<double>(fast.threads), kWarpSize);
    const double lines =
        std::min(lanes, std::ceil(lanes * static_cast<double>(fast.vector) * near / kLine));
    const double rows = std::max(1.0, kWarpSize / lanes * std::min(1.0, far / kLine));
    const double accesses =
        steps_ * vectors_ * static_cast<double>(access.count()) * size / access.bytes;
    wavefronts_ +=
        accesses * (from_shared ? std::max(1.5, access.bytes / 4.0) : std::max(1.0, lines * rows));
    instructions_ += accesses * (fast.axes.size() > 1 || kernel_.swept.axes.size() > 1 ? 8 : 2);
  }

  void add(const Sweep& sweep, double concurrent) {
    const double footprint =
        concurrent * steps_ * vectors_ * static_cast<double>(kernel_.threads()) * kVectorBytes;
    const double reread = footprint < 0.4 * static_cast<double>(target_.l2_bytes) ? 0.15 : 0.8;
    const bool staged = kernel_.flat_tile || kernel_.residence == Residence::Shared;
    double wait = 0;
    for (const ValueId id : sweep.loads) {
      const bool again = !seen_.insert(id).second;
      if (again && is_held(kernel_, flow_, id)) continue;
      const Value& load = schedule_.values[id];
      const bool cached = again || schedule_.argument(load.buffer) == nullptr ||
                          (!flow_.varies_between_rows(id) && blocks_ > concurrent);
      add({load.buffer, load.index[0]}, !again ? 1 : staged ? 0 : reread, staged);
      if (&sweep == flow_.sweeps().data() || !(kernel_.load_early || (again && staged)))
        wait = std::max(wait, cached ? kL2LatencyUs : kDramLatencyUs);
    }
    latency_us_ += wait * (staged ? 1.3 : steps_);
    for (const Store& store : sweep.stores)
      add({store.buffer, store.index[0]}, 1.08, kernel_.flat_tile);

    double per_element = 0;
    for (const auto* ids : {&sweep.values, &sweep.reductions}) {
      for (const ValueId id : *ids) per_element += instructions(schedule_.values[id]);
    }
    instructions_ +=
        steps_ * (10 + vectors_ * static_cast<double>(kernel_.kept.vector * kernel_.swept.vector) *
                           per_element) +
        (kernel_.peel ? 40 : 15);
    add_combine(static_cast<double>(state_bytes(schedule_, sweep)) / 4,
                &sweep == &flow_.sweeps().back());
  }

  void add_combine(double words, bool last) {
    if (words == 0) return;
    const auto rows = static_cast<double>(kernel_.kept.unroll * kernel_.kept.vector);
    const double shuffles = std::log2(static_cast<double>(kernel_.swept.threads));
    const bool barrier = kernel_.swept.threads > lanes_in_warp(kernel_);
    instructions_ += rows * words * (3 * shuffles + 4);
    latency_us_ += 0.015 * words * shuffles + (barrier ? 0.05 : 0);
    const double parts = at(kernel_.swept.grid);
    if (kernel_.combine == GridCombine::Cluster) {
      latency_us_ += last ? 0.3 : 0.6;
      tail_us_ += 0.3;
    } else if (kernel_.combine == GridCombine::LastBlock && parts > 1) {
      latency_us_ += 0.5;
      tail_us_ +=
          0.4 + kL2LatencyUs * std::ceil(parts / static_cast<double>(4 * kernel_.swept.threads));
    }
    if (kernel_.combine != GridCombine::Cluster)
      bytes_ += at(kernel_.kept.extent()) * parts * words * 4;
  }

  const Schedule& schedule_;
  const Target& target_;
  const Kernel& kernel_;
  Dataflow flow_;
  double clocks_per_us_;
  double blocks_;
  double row_steps_;
  double steps_;
  double vectors_;  ///< Of one thread in one step.

  std::set<ValueId> seen_;
  double bytes_ = 0;         ///< Of the whole kernel.
  double instructions_ = 0;  ///< Of one thread for one tile of rows, as are the next two.
  double wavefronts_ = 0;
  double latency_us_ = 0;
  double tail_us_ = 0;
};

}  // namespace

double estimate_us(const Schedule& schedule) {
  const double gap = schedule.target->has_dependent_launch() ? kEarlyLaunchUs : kLaunchUs;
  double total = kLaunchUs - gap;
  for (const Kernel& kernel : schedule.kernels)
    total += gap + KernelEstimate(schedule, kernel).microseconds();
  return total;
}

}  // namespace redtune
