#include "codegen/combines.h"

#include <fmt/ranges.h>

namespace redtune {
namespace {

constexpr const char* kCounters = "reinterpret_cast<u32*>(workspace)";

class CombineWriter {
 public:
  CombineWriter(KernelContext& context, const CombineStep& step)
      : context_(context), code_(context.code), kernel_(context.kernel), step_(step) {}

  void operator()(combine::InBlock /*how*/) const {
    code_.line("combine_block<Team>({});", operands());
  }
  void operator()(const combine::SecondKernel& /*how*/) const { (*this)(combine::InBlock{}); }

  void operator()(combine::Cluster /*how*/) const {
    code_.line("if (!combine_cluster<Team, {}, {}, {}>({})) return;", context_.blocks_per_row(),
               step_.sweep == 0 && !context_.scans_before_combining(), step_.broadcast, operands());
  }

  void operator()(const combine::LastBlock& how) const {
    code_.line("auto* const partials = {};", partials(how.most_blocks));
    code_.line("if (!combine_last_block<{}>({}, partials, {}, {})) return;", team(), operands(),
               kCounters, context_.blocks_per_row());
  }

  void operator()(combine::Polled /*how*/) const {
    code_.line(
        "if (!combine_polled<{}>({}, reinterpret_cast<u64*>(workspace + {}), ticket, {})) return;",
        team(), operands(), kPolledTicketBytes, context_.blocks_per_row());
  }

  /// Each sweep has counters of its own, since some blocks may still be leaving the last barrier.
  void operator()(combine::Grid /*how*/) const {
    code_.line("combine_grid<{}>({}, {}, {} + {} * gridDim.x, {});", team(), operands(),
               partials(kernel_.blocks()), kCounters, step_.sweep, context_.blocks_per_row());
  }

 private:
  std::string operands() const {
    // Successive tiles of rows take turns at two sets of scratch, which saves a barrier.
    const std::string turn = context_.lowered.has<RowLoopStep>()
                                 ? fmt::format(" + turn * {}", context_.shared.combine_bytes)
                                 : "";
    return fmt::format("state{0}, shared_at<State{0}>({1}{2})", step_.sweep,
                       context_.shared.combines.at(step_.sweep), turn);
  }

  const char* team() const {
    return kernel_.folding == Folding::Compensated ? "Team, CompensatedMerger" : "Team";
  }

  /// Room in the workspace for the states of so many blocks.
  std::string partials(const Expr& blocks) const {
    return fmt::format("reinterpret_cast<State{}*>({})", step_.sweep,
                       context_.module.reserve(blocks * (kernel_.kept.span() * step_.state_bytes)));
  }

  KernelContext& context_;
  Code& code_;
  const Kernel& kernel_;
  const CombineStep& step_;
};

}  // namespace

void write_early_introductions(KernelContext& context) {
  if (!holds<combine::Cluster>(context.kernel.combine)) return;
  std::vector<i64> scratch;
  for (const auto& [sweep, offset] : context.shared.combines) scratch.push_back(offset);
  if (context.kernel.has_scans()) scratch.push_back(context.shared.totals);
  context.module.include(Extra::Cluster);
  context.code.line("join_cluster({});", fmt::join(scratch, ", "));
}

void write_introductions(KernelContext& context) {
  if (holds<combine::Polled>(context.kernel.combine))
    context.code.line("const u32 ticket = check_in({}, {});", kCounters, context.blocks_per_row());
}

void write_combine(KernelContext& context, const CombineStep& step) {
  if (meets_in_workspace(step.across)) context.module.use_counters();
  std::visit(CombineWriter(context, step), step.across);
}

}  // namespace redtune
