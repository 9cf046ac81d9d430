#include "ir/schedule/step_text.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/schedule/chains.h"

namespace redtune {
namespace {

class StepPrinter {
 public:
  explicit StepPrinter(const LoweredKernel& lowered)
      : lowered_(lowered), schedule_(lowered.schedule) {}

  std::string operator()(const StageStep& step) const {
    return list(step.how == Staging::Stash ? "stash" : "stage " + tiles(), step.loads);
  }
  std::string operator()(const TierStep& step) const {
    return list(fmt::format("keep {} tiles in registers and {} in shared memory of",
                            step.tiles.in_registers, step.tiles.in_shared),
                step.loads);
  }
  std::string operator()(const LoadStep& step) const {
    return list(step.row_ends ? "load the row's ends of" : "load", step.loads);
  }
  std::string operator()(const RowLoadStep& step) const {
    return list("load once a row", step.loads);
  }
  std::string operator()(const BarrierStep& step) const {
    return step.block ? "barrier" : "await the copies";
  }

  std::string operator()(const SweepStep& step) const {
    std::vector<ValueId> streamed;
    for (const SweepStep::Read& read : step.reads) {
      if (read.from != SweepStep::From::Held) streamed.push_back(read.load);
    }
    const Sweep& work = lowered_.work_of(step);
    std::vector<std::string> parts = {
        list("read", streamed), list("gather vectors of", step.vector_gathers),
        list(scanning(), work.scans), list("update", work.reductions), list("write", work.stores)};
    std::erase(parts, "");
    return fmt::format("sweep{}: {}", step.backwards ? " backwards" : "", fmt::join(parts, "; "));
  }

  std::string operator()(const SortStep& /*step*/) const {
    const Ranking& ranking = lowered_.kernel.list();
    if (ranking.by_rounds) return fmt::format("show the best {}, found by rounds", ranking.count);
    return fmt::format("{} the best {} of up to {}", ranking.is_sorted() ? "sort" : "keep",
                       ranking.count, ranking.room);
  }

  std::string operator()(const CombineStep& step) const {
    std::string within = fmt::format("combine {} lanes x {} warps", step.lanes, step.warps);
    if (lowered_.kernel.order) within = folds();
    if (holds<combine::InBlock>(step.across)) return within;
    return fmt::format("{} x {} blocks by {}", within, schedule_.signature->describe(step.blocks),
                       name_of(step.across));
  }

  std::string operator()(const UnstageStep& step) const {
    return list("write " + tiles(), step.tiles);
  }
  std::string operator()(const StoreStep& step) const { return list("store", step.stores); }
  std::string operator()(const RowLoopStep& step) const {
    return list("for each tile of rows, prefetching", step.loads) + ":";
  }

 private:
  std::string folds() const {
    constexpr const char* kNames[] = {"registers", "lanes", "warps"};
    std::vector<std::string> steps;
    for (const FoldStep& step : fold_steps(lowered_.kernel))
      steps.push_back(fmt::format("{} {}", step.count, kNames[static_cast<int>(step.across)]));
    return steps.empty() ? "fold nothing" : fmt::format("fold {}", fmt::join(steps, " x "));
  }
  const char* scanning() const {
    const Scans& how = lowered_.kernel.scans;
    return holds<scans::LookBack>(how)        ? "look back and scan"
           : holds<scans::AcrossCluster>(how) ? "scan across the cluster"
                                              : "scan";
  }
  std::string tiles() const {
    return lowered_.kernel.staging == Staging::FlatTile ? "flat tiles of" : "crossed tiles of";
  }
  std::string name(ValueId id) const {
    const Value& value = schedule_.values[id];
    if (value.kind != Value::Kind::Load) return std::string(name_of(value.reducer));
    return name(value) + (lowered_.masks.contains(id) ? " unless masked" : "");
  }
  template <class Access>
  std::string name(const Access& access) const {
    return schedule_.buffers[access.buffer].name;
  }

  /// Empty if there are no items.
  template <class Item>
  std::string list(std::string_view verb, const std::vector<Item>& items) const {
    std::vector<std::string> names;
    for (const Item& item : items) names.push_back(name(item));
    return items.empty() ? "" : fmt::format("{} {}", verb, fmt::join(names, ", "));
  }

  const LoweredKernel& lowered_;
  const Schedule& schedule_;
};

}  // namespace

std::string_view name_of(const Combine& across) {
  return match(
      across, [](combine::InBlock) { return ""; }, [](combine::Cluster) { return "cluster"; },
      [](const combine::LastBlock&) { return "last block"; },
      [](combine::Polled) { return "polling"; }, [](combine::Grid) { return "grid barrier"; },
      [](const combine::SecondKernel&) { return "second kernel"; });
}

std::string print_steps(const LoweredKernel& lowered) {
  std::string text = fmt::format("kernel {}\n", lowered.kernel.name);
  size_t loop_end = 0;
  for (size_t i = 0; i < lowered.steps.size(); ++i) {
    const std::string line = std::visit(StepPrinter(lowered), lowered.steps[i]);
    if (!line.empty()) text += fmt::format("{}{}\n", i < loop_end ? "    " : "  ", line);
    if (const auto* loop = std::get_if<RowLoopStep>(&lowered.steps[i]))
      loop_end = i + 1 + loop->length;
  }
  return text;
}

std::string summation_order(const LoweredKernel& lowered) {
  const Kernel& kernel = lowered.kernel;
  if (kernel.order) return lowered.schedule.signature->order;
  const auto split = [&](const Loop& loop) {
    return fmt::format("{} axes as {}x{}x{}x{}", loop.axes.size(),
                       lowered.schedule.signature->describe(loop.grid), loop.unroll, loop.threads,
                       loop.vector);
  };
  std::string order;
  for (const Step& step : lowered.steps) {
    if (const auto* sweep = std::get_if<SweepStep>(&step)) {
      const Sweep& work = lowered.work_of(*sweep);
      if (!work.reductions.empty() || !work.scans.empty())
        order += (sweep->backwards ? " sweep back " : " sweep ") + split(kernel.swept);
      if (!work.scans.empty()) order += fmt::format(" scan {}", lanes_in_warp(kernel));
    } else if (const auto* merge = std::get_if<CombineStep>(&step)) {
      // Warps that lie across rows merge pairwise, and others in lanes.
      order +=
          fmt::format(" combine {}x{} {} {}", merge->lanes, merge->warps,
                      kernel.kept_fastest() && kernel.swept.threads > 1 ? kernel.kept.threads : 0,
                      name_of(merge->across));
    } else if (holds<RowLoopStep>(step)) {
      order += " rows " + split(kernel.kept);
    }
  }
  if (const auto* tree = std::get_if<scans::LookBack>(&kernel.scans))
    order += fmt::format(" look back by {}", tree->radix);
  if (holds<scans::AcrossCluster>(kernel.scans)) order += " across a cluster";
  if (kernel.folding == Folding::Compensated) order += " compensated";
  return order.empty() ? "" : fmt::format("[{}{}]", kernel.name, order);
}

}  // namespace redtune
