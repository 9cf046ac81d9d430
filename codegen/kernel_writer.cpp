#include "codegen/kernel_writer.h"

#include "codegen/block_tiles.h"
#include "codegen/chain_work.h"
#include "codegen/combines.h"
#include "codegen/kernel_entry.h"
#include "codegen/placement.h"
#include "codegen/prelude_names.h"
#include "codegen/result_stores.h"
#include "codegen/row_values.h"
#include "codegen/shared_work.h"
#include "codegen/tiered_row.h"
#include "codegen/tile_access.h"
#include "codegen/tile_work.h"
#include "ir/schedule/runs.h"

namespace redtune {
namespace {

class KernelWriter {
 public:
  KernelWriter(const Schedule& schedule, const Kernel& kernel, Module& module, Company company)
      : context_(schedule, kernel, module, company),
        schedule_(schedule),
        kernel_(kernel),
        kept_(kernel.kept),
        swept_(kernel.swept),
        module_(module),
        code_(context_.code),
        placement_(context_),
        row_values_(context_) {}

  KernelText write() && {
    write_entry(context_, placement_);
    write_steps(context_.lowered.steps.size());
    return {code_.text(), context_.shared.bytes};
  }

 private:
  /// Writes the steps that are left before the one numbered `end`.
  void write_steps(size_t end) {
    while (next_ < end)
      std::visit([&](const auto& step) { write(step); }, context_.lowered.steps[next_++]);
  }

  void write(const StageStep& step) {
    if (step.how == Staging::Stash)
      placement_.walk_tiles([&](const TileSpan& span) { write_stash(context_, span); });
    else
      write_tile_loads(context_, step);
  }

  void write(const LoadStep& step) {
    define_row_inputs_of_masks();
    declare_and_load(context_, step.loads,
                     step.row_ends ? context_.edge() : placement_.only_tile());
  }

  void define_row_inputs_of_masks() {
    const auto is_of_row = [&](ValueId id) { return !context_.flow.varies_in_row(id); };
    for (const auto& [load, mask] : context_.lowered.masks) {
      std::vector<ValueId> inputs = schedule_.values.reachable({mask.condition}, is_of_row);
      std::erase_if(inputs, std::not_fn(is_of_row));
      row_values_.define(inputs);
    }
  }

  void write(const TierStep& step) { tiered_.emplace(context_, placement_, step).write_start(); }

  void write(const RowLoadStep& step) { row_values_.define(step.loads); }

  void write(const BarrierStep& step) {
    if (step.copies) code_.line("await_copies();");
    if (step.block) code_.line("sync_block();");
  }

  void declare_state(const SweepStep& step) {
    std::string state;
    for (const ValueId id : step.row_reductions) {
      const std::string own = spell_reducer(schedule_, schedule_.values[id]);
      state = state.empty() ? own : fmt::format("Both<{}, {}>", state, own);
    }
    if (state.empty()) return;
    code_.line("using State{} = {};", step.number, state);
    code_.line("static_assert(sizeof(State{}) <= {});", step.number, step.state_bytes);
    code_.line("Array<State{0}, {1}> state{0};", step.number, context_.rows_per_thread());
    declare_carry(fmt::format("state{}", step.number));
  }

  void declare_carry(const std::string& state) {
    if (kernel_.folding == Folding::Compensated)
      code_.line("auto carry_{0} = no_carry({0});", state);
  }

  void write(const SweepStep& step) {
    const Sweep& work = context_.lowered.work_of(step);
    code_.blank();
    row_values_.define(work.row_inputs);
    declare_state(step);
    if (kernel_.order) {
      write_ordered_sweep(step);
      return;
    }
    for (const ValueId id : work.reductions) {
      if (schedule_.values[id].reducer == Reducer::TopK) declare_list(context_, id);
    }
    const auto scope = code_.braces(!work.scans.empty() || kernel_.longest_run.has_value());
    if (kernel_.longest_run) define_length_of_run(work);
    for (const ValueId id : work.scans) declare_scanner(context_, id);
    for (const SweepStep::Read& read : step.reads) {
      if (read.from == SweepStep::From::Held && read.again &&
          !std::get<registers::Held>(kernel_.registers).widened)
        code_.line("stay_packed({});", context_.variable(read.load));
    }
    walk_tiles(step, [&](const TileSpan& span) {
      declare_and_load(context_, step.loads(SweepStep::From::Stream), span);
      write_tile_work(context_, work, span);
    });
    if (kernel_.is_peeled()) {
      const auto ends = kernel_.ranking ? code_.braces() : code_.when(context_.edge().guard("0"));
      write_tile_work(context_, work, context_.edge());
    }
  }

  void write_ordered_sweep(const SweepStep& step) {
    start_chains(context_);
    walk_tiles(step, [&](const TileSpan& span) {
      declare_and_load(context_, step.loads(SweepStep::From::Stream), span);
      extend_chains(context_, span);
    });
    end_chains(context_);
  }

  void define_length_of_run(const Sweep& work) {
    code_.line("const Index vectors = {};",
               context_.use(runs_among(schedule_, work.values).front().length, context_.body()));
  }

  void walk_tiles(const SweepStep& step, const Placement::WriteTile& write_tile) {
    const std::vector<ValueId> steady = step.loads(SweepStep::From::Start);
    const auto scope = code_.braces(!steady.empty());
    declare_and_load(context_, steady, context_.body());
    if (tiered_)
      tiered_->walk(step, write_tile);
    else
      placement_.walk_tiles(write_tile);
  }

  void write(const SortStep& step) { finish_list(context_, step.list); }

  void write(const CombineStep& step) {
    if (kernel_.order)
      fold_chains(context_, step);
    else
      write_combine(context_, step);
  }

  void write(const UnstageStep& step) { write_tile_stores(context_, step); }

  void write(const StoreStep& step) {
    if (step.level == Level::Row)
      write_row_stores(context_, row_values_, step.stores);
    else if (step.level == Level::Rank)
      write_rank_stores(context_, row_values_, step.stores);
    else
      write_column_stores(context_, placement_.only_tile(), step.stores);
  }

  /// Defines `fetch`, which loads a tile of rows into variables whose names begin with `next_`.
  void write_fetch(const RowLoopStep& step) {
    const TileSpan span = placement_.only_tile();
    for (const ValueId id : step.loads)
      code_.line("{} next_{};", packs_type(context_, id, span), context_.variable(id));
    for (const ValueId id : step.row_loads)
      code_.line("{} next_{};", row_values_.type_of(id), context_.variable(id));
    const auto lambda = code_.block("const auto fetch = [&](Index tile)", "};");
    placement_.write_rows();
    write_loads(context_, step.loads, span, "next_");
    row_values_.assign(step.row_loads, "next_");
  }

  void write(const RowLoopStep& step) {
    for (const ValueId id : step.columns) {
      code_.line("Array<Array<{}, {}>, {}> {};", spell_reducer(schedule_, schedule_.values[id]),
                 swept_.vector, swept_.unroll, context_.variable(id));
      declare_carry(context_.variable(id));
    }
    write_fetch(step);
    code_.line("fetch(blockIdx.x);");
    const std::string tiles = module_.spell(kept_.tiles());
    const auto loop = code_.block(fmt::format(
        "for (Index tile = blockIdx.x, turn = 0; tile < {}; tile += gridDim.x, turn ^= 1)", tiles));
    placement_.write_rows();
    for (const auto* ids : {&step.loads, &step.row_loads}) {
      for (const ValueId id : *ids) code_.line("auto {0} = next_{0};", context_.variable(id));
    }
    row_values_.adopt(step.row_loads);
    code_.line("if (tile + gridDim.x < {}) fetch(tile + gridDim.x);", tiles);
    write_steps(next_ + step.length);
  }

  KernelContext context_;
  const Schedule& schedule_;
  const Kernel& kernel_;
  const Loop& kept_;
  const Loop& swept_;
  Module& module_;
  Code& code_;
  Placement placement_;
  RowValues row_values_;
  std::optional<TieredRow> tiered_;
  size_t next_ = 0;  ///< The number of the next step to write.
};

}  // namespace

KernelText write_kernel(const Schedule& schedule, const Kernel& kernel, Module& module,
                        Company company) {
  return KernelWriter(schedule, kernel, module, company).write();
}

}  // namespace redtune
