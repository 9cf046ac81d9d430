#include <algorithm>

#include "ir/schedule/dataflow.h"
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
        one_sweep_(Dataflow(schedule, kernel_).sweeps().size() == 1),
        row_blocks_(std::max<i64>(1, domain_.usually(kernel_.kept.grid))),
        sms_(schedule.target->sm_count) {}

  void run() {
    const std::string how = choose_.option("grid_combine", options(), usual_combine());
    if (how == "none") return;
    kernel_.combine = how == "cluster"      ? GridCombine::Cluster
                      : how == "last_block" ? GridCombine::LastBlock
                                            : GridCombine::SecondKernel;
    Expr partials = 0;
    if (how == "cluster")
      split_over_cluster();
    else
      partials = follows_shape() ? split_by_shape() : split_evenly();
    settle_serial(kernel_.swept, domain_);
    if (how != "second_kernel") return;
    const Axis part = schedule_.new_axis(kernel_.swept.grid);
    kernel_.part = part;
    merge_in_second_kernel(schedule_, k_, Level::Row, Loop(kernel_.kept), part, partials);
  }

 private:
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

  std::vector<Option> options() const {
    std::string any;
    if (kernel_.flat_tile || kernel_.kept.serial)
      any = "a block must own its rows";
    else if (most_parts() < 2)
      any = "one block takes a whole row in one step";
    const auto or_else = [&](bool applies, const char* reason) {
      return !any.empty() || !applies ? any : reason;
    };
    const std::string across =
        or_else(!one_sweep_, "the result is broadcast back, which takes a cluster");
    const bool is_second = k_ > 0 && schedule_.kernels[k_ - 1].part;
    const bool too_many = !follows_shape() && domain_.highest(kernel_.kept.grid) > kTickets;
    return {
        {"none"},
        {"cluster", or_else(schedule_.target->max_cluster < 2, "the target has no clusters")},
        {"last_block", across.empty() && too_many ? "there are more rows than tickets" : across},
        {"second_kernel", across.empty() && is_second ? "this is a second kernel itself" : across}};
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
    kernel_.swept.grid = blocks;
  }

  /// Both splits return a bound on the number of partial results.
  Expr split_evenly() {
    const i64 most = std::clamp<i64>(kMostBlocksPerSm * sms_ / row_blocks_, 2, most_parts());
    std::vector<i64> choices = powers_of_two(2, most);
    choices.push_back(most);
    for (const i64 per_sm : {1, 2, 3, 4, 6, 8, 16})
      choices.push_back(std::clamp<i64>(per_sm * sms_ / row_blocks_, 2, most));
    const i64 blocks = choose_.number("grid_reduce_num", choices, 4 * sms_ / row_blocks_);
    if (blocks < 2 || blocks > kMaxGridY)
      throw Refusal("a row is split over 2 to {} blocks", kMaxGridY);
    kernel_.swept.grid = blocks;
    kernel_.split_blocks = kernel_.kept.grid * blocks;
    return kernel_.kept.extent() * blocks;
  }

  Expr split_by_shape() {
    const i64 total = sms_ * choose_.number("blocks_per_sm", {1, 2, 3, 4, 6, 8, 16}, 4);
    if (total > kTickets) throw Refusal("a split grid has at most {} blocks", kTickets);
    kernel_.swept.grid = max(1, min(floor_div(total, kernel_.kept.grid), kernel_.swept.tiles()));
    kernel_.split_blocks = total;
    return max(kernel_.kept.extent(), total * kernel_.kept.tile() * kernel_.kept.vector);
  }

  Schedule& schedule_;
  const Domain& domain_;
  size_t k_;
  Kernel& kernel_;
  Chooser& choose_;
  bool one_sweep_;
  i64 row_blocks_;
  i64 sms_;
};

}  // namespace

void grid_split(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  if (!Dataflow(schedule, kernel).reductions(Level::Row).empty()) {
    GridSplitter(schedule, k, choose).run();
  } else if (!kernel.flat_tile && !kernel.kept.serial && kernel.swept.serial) {
    // With nothing to combine, every tile gets a block of its own.
    kernel.swept.grid = max(1, min(kernel.swept.tiles(), kMaxGridY));
    kernel.swept.serial = schedule.domain.highest(kernel.swept.tiles()) > kMaxGridY;
  }
}

}  // namespace redtune
