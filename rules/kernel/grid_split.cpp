#include <algorithm>

#include "ir/schedule/legality.h"
#include "ir/stored/plan.h"
#include "rules/kernel/tiling_limits.h"
#include "rules/rewrite.h"
#include "rules/rules.h"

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
    const Split split = follows_shape() ? split_by_shape() : split_evenly();
    if (how == "last_block") {
      kernel_.combine = combine::LastBlock{split.most_blocks};
      return;
    }
    const Axis part = schedule_.new_axis(kernel_.swept.grid);
    kernel_.combine = combine::SecondKernel{part};
    merge_in_second_kernel(schedule_, k_, Level::Row, Loop(kernel_.kept), part, split.most_results);
  }

 private:
  /// Bounds that hold for every shape whose rows are split.
  struct Split {
    Expr most_blocks;
    Expr most_results;
  };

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
    return domain_.highest(one_sweep_ ? kernel_.swept.tiles()
                                      : ceil_div(kernel_.swept.vectors(), kernel_.swept.threads));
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
                                           is_second ? "this is a second kernel itself" : "")}};
  }

  std::string usual_combine() const {
    const i64 steps = domain_.usually(kernel_.swept.tiles());
    if (domain_.general && follows_shape() && one_sweep_) return "last_block";
    if (steps < 4 || row_blocks_ >= 2 * sms_) return "none";
    return !one_sweep_                                ? "cluster"
           : schedule_.target->has_dependent_launch() ? "second_kernel"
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

  Split split_evenly() {
    const i64 most = std::clamp<i64>(kMostBlocksPerSm * sms_ / row_blocks_, 2, most_parts());
    std::vector<i64> choices = powers_of_two(2, most);
    choices.push_back(most);
    for (const i64 per_sm : {1, 2, 3, 4, 6, 8, 16})
      choices.push_back(std::clamp<i64>(per_sm * sms_ / row_blocks_, 2, most));
    const i64 blocks = choose_.number("grid_reduce_num", choices, 4 * sms_ / row_blocks_);
    if (blocks < 2 || blocks > kMaxGridY)
      throw Refusal("a row is split over 2 to {} blocks", kMaxGridY);
    set_grid(blocks);
    return {kernel_.kept.grid * blocks, kernel_.kept.extent() * blocks};
  }

  Split split_by_shape() {
    const i64 total = sms_ * choose_.number("blocks_per_sm", {1, 2, 3, 4, 6, 8, 16}, 4);
    if (total > kTickets) throw Refusal("a split grid has at most {} blocks", kTickets);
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
