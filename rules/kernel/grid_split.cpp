#include <algorithm>

#include "ir/schedule/legality.h"
#include "ir/schedule/steps.h"
#include "ir/stored/plan.h"
#include "rules/kernel/tiling_limits.h"
#include "rules/rules.h"
#include "rules/second_kernel.h"

namespace redtune {
namespace {

constexpr i64 kTickets = kCounterBytes / 4;
constexpr i64 kMostBlocksPerSm = 32;

class GridSplitter {
 public:
  GridSplitter(Schedule& schedule, size_t k, Chooser& choose)
      : schedule_(schedule),
        domain_(schedule.domain),
        k_(k),
        kernel_(schedule.kernels[k]),
        choose_(choose),
        flow_(schedule, kernel_),
        one_sweep_(flow_.sweeps().size() == 1),
        row_blocks_(std::max<i64>(1, domain_.usually(kernel_.kept.grid))),
        sms_(schedule.target->sm_count) {}

  void run() {
    const std::string how = choose_.option("grid_combine", options(), usual_combine());
    if (how == "none") return;
    if (how == "cluster") {
      split_over_cluster();
      kernel_.combine = combine::Cluster{};
      return;
    }
    if (how == "grid") {
      split_over_grid();
      kernel_.combine = combine::Grid{};
      return;
    }
    const i64 room = how == "polled" ? room_to_poll() : kMaxI64;
    const Split split = follows_shape() ? split_by_shape(room) : split_evenly(room);
    if (how == "polled") {
      kernel_.combine = combine::Polled{};
      return;
    }
    if (how == "last_block") {
      kernel_.combine = combine::LastBlock{split.most_blocks};
      return;
    }
    const Axis part = schedule_.new_axis(kernel_.swept.grid);
    kernel_.combine = combine::SecondKernel{part};
    if (kernel_.ranking)
      select_in_second_kernel(schedule_, k_, part, split.most_results,
                              ranks_to_hand_on(*kernel_.ranking));
    else
      merge_in_second_kernel(schedule_, k_, Level::Row, Loop(kernel_.kept), part,
                             split.most_results);
  }

 private:
  /// Bounds that hold for every shape whose rows are split.
  struct Split {
    Expr most_blocks;
    Expr most_results;
  };

  /// Spare ranks save a block from narrowing its list down, or at least from finding its exact
  /// best.
  i64 ranks_to_hand_on(const Ranking& ranking) {
    const auto ranks = [&](i64 quarters) {
      return round_up(ranking.count * (4 + quarters) / 4 + 1, 4);
    };
    const i64 steps = domain_.usually(ceil_div(kernel_.swept.tiles(), kernel_.swept.grid));
    std::vector<i64> spare = {1, 2, 4, 8, 16, 28};
    std::erase_if(spare,
                  [&](i64 n) { return n > 1 && (ranks(n) > ranking.room || n > 8 * steps); });
    return ranks(choose_.new_number("spare_num", spare, 2));
  }

  void set_grid(Expr blocks) {
    kernel_.swept.grid = std::move(blocks);
    settle_serial(kernel_.swept, domain_);
  }

  /// An invariant order of summation rules out geometry that changes with the dims.
  bool follows_shape() const {
    return !schedule_.signature->is_invariant() &&
           !(kernel_.kept.grid.is_constant() && kernel_.swept.vectors().is_constant());
  }

  /// The most blocks that a row has work for. A row that is held has its unrolling chosen
  /// afterwards.
  i64 most_parts() const {
    // Each part leaves a list, which should be much shorter than the part.
    if (kernel_.ranking)
      return domain_.highest(min(kernel_.swept.tiles(),
                                 floor_div(kernel_.swept.extent(), 4 * kernel_.ranking->count)));
    return domain_.highest(one_sweep_ ? kernel_.swept.tiles()
                                      : ceil_div(kernel_.swept.vectors(), kernel_.swept.threads));
  }

  i64 most_row_blocks() const { return std::max<i64>(1, domain_.highest(kernel_.kept.grid)); }

  /// The most blocks whose states, at eight bytes a word, and whose rows' tickets fit among the
  /// workspace's counters.
  i64 room_to_poll() const {
    constexpr i64 kPolledTickets = kPolledTicketBytes / 4;
    const i64 state =
        lower_kernel(schedule_, kernel_, flow_).all<CombineStep>().front()->state_bytes;
    const i64 slots = (kCounterBytes - kPolledTicketBytes) / (2 * state * kernel_.kept.span());
    // Rows that are split take a ticket, and at least two blocks.
    return most_row_blocks() <= kPolledTickets ? slots : std::min(slots, 2 * kPolledTickets);
  }

  const char* objection_to_polling() const {
    if (kernel_.ranking) return "a list does not fit among the counters";
    const bool fits =
        follows_shape() ? room_to_poll() >= sms_ : room_to_poll() / 2 >= most_row_blocks();
    return fits ? "" : "the blocks' results do not fit among the counters";
  }

  /// The numbers of blocks on each SM that would give every tile of rows at least two.
  std::vector<i64> residencies() const {
    std::vector<i64> choices = residency_choices(*schedule_.target, kernel_);
    std::erase_if(choices, [&](i64 per_sm) { return per_sm * sms_ / 2 < most_row_blocks(); });
    return choices;
  }

  /// `otherwise` is the objection if `how` is legal and has work to share.
  std::string objection_to(Combine how, const char* otherwise = "") const {
    Kernel split = kernel_;
    split.combine = std::move(how);
    if (std::string fault = illegality(schedule_, split, flow_); !fault.empty()) return fault;
    return most_parts() < 2 ? "one block takes a whole row in one step" : otherwise;
  }

  std::vector<Option> options() const {
    const bool is_second = k_ > 0 && schedule_.kernels[k_ - 1].part();
    const bool too_many = !follows_shape() && domain_.highest(kernel_.kept.grid) > kTickets;
    return {{"none"},
            {"cluster", objection_to(combine::Cluster{})},
            {"last_block", objection_to(combine::LastBlock{},
                                        too_many ? "there are more rows than tickets" : "")},
            {"second_kernel", objection_to(combine::SecondKernel{},
                                           is_second ? "this is a second kernel itself" : "")},
            {"polled", objection_to(combine::Polled{}, objection_to_polling())},
            {"grid", objection_to(combine::Grid{},
                                  residencies().empty() ? "the rows alone fill the GPU" : "")}};
  }

  std::string usual_combine() const {
    const i64 steps = domain_.usually(kernel_.swept.tiles());
    if (domain_.general && follows_shape() && one_sweep_)
      return kernel_.ranking ? "second_kernel" : "last_block";
    if (steps < 4 || row_blocks_ >= 2 * sms_) return "none";
    return !one_sweep_                                                   ? "cluster"
           : schedule_.target->has_dependent_launch() || kernel_.ranking ? "second_kernel"
                                                                         : "last_block";
  }

  void split_over_cluster() {
    const i64 limit = schedule_.target->max_cluster;
    std::vector<i64> choices = powers_of_two(2, std::min(limit, ceil_power_of_two(most_parts())));
    const i64 blocks =
        choose_.number("grid_reduce_num", choices, std::min<i64>(2 * sms_ / row_blocks_, 8));
    if (blocks < 2 || blocks > limit)
      throw Refusal("a cluster has 2 to {} blocks on this target", limit);
    set_grid(blocks);
  }

  void split_over_grid() {
    constexpr i64 kUsualThreads = 512;
    kernel_.blocks_per_sm =
        choose_.one_of("resident_blocks", residencies(), kUsualThreads / kernel_.threads());
    set_grid(std::min(*kernel_.blocks_per_sm * sms_ / most_row_blocks(), most_parts()));
  }

  /// `room` bounds the blocks of all rows together, here and in the next.
  Split split_evenly(i64 room) {
    const i64 allowed = room == kMaxI64 ? kMaxGridY : room / most_row_blocks();
    const i64 most = std::clamp<i64>(kMostBlocksPerSm * sms_ / row_blocks_, 2, most_parts());
    std::vector<i64> choices = powers_of_two(2, most);
    choices.push_back(most);
    for (const i64 per_sm : {1, 2, 3, 4, 6, 8, 16})
      choices.push_back(std::clamp<i64>(per_sm * sms_ / row_blocks_, 2, most));
    // A block can turn a tile only if it has no other.
    if (crossing_stream(schedule_, kernel_)) choices.push_back(most_parts());
    std::erase_if(choices, [&](i64 n) { return n > allowed; });
    const i64 blocks = choose_.number("grid_reduce_num", choices, 4 * sms_ / row_blocks_);
    if (blocks < 2 || blocks > allowed)
      throw Refusal("a row is split over 2 to {} blocks", allowed);
    set_grid(blocks);
    return {kernel_.kept.grid * blocks, kernel_.kept.extent() * blocks};
  }

  Split split_by_shape(i64 room) {
    const i64 allowed = std::min(room, kTickets);
    std::vector<i64> choices = {1, 2, 3, 4, 6, 8, 16};
    std::erase_if(choices, [&](i64 per_sm) { return per_sm * sms_ > allowed; });
    const i64 total = sms_ * choose_.number("blocks_per_sm", choices, 4);
    if (total > allowed) throw Refusal("a split grid has at most {} blocks", allowed);
    set_grid(max(1, min(floor_div(total, kernel_.kept.grid), kernel_.swept.tiles())));
    return {total, max(kernel_.kept.extent(), total * kernel_.kept.tile() * kernel_.kept.vector)};
  }

  Schedule& schedule_;
  const Domain& domain_;
  size_t k_;
  Kernel& kernel_;
  Chooser& choose_;
  Dataflow flow_;
  bool one_sweep_;
  i64 row_blocks_;
  i64 sms_;
};

}  // namespace

void grid_split(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  if (kernel.has_scans() || kernel.longest_run) return;  // Other rules spread those.
  if (kernel.follows()) return;
  if (!Dataflow(schedule, kernel).reductions(Level::Row).empty()) {
    GridSplitter(schedule, k, choose).run();
  } else if (kernel.staging == Staging::Direct && holds<rows::OneTile>(kernel.rows) &&
             kernel.swept.serial) {
    // With nothing to combine, every tile gets a block of its own.
    kernel.swept.grid = max(1, min(kernel.swept.tiles(), kMaxGridY));
    kernel.swept.serial = schedule.domain.highest(kernel.swept.tiles()) > kMaxGridY;
  }
}

}  // namespace redtune
