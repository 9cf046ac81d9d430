#include "codegen/kernel_entry.h"

#include <set>

#include "codegen/combines.h"
#include "codegen/shared_work.h"
#include "codegen/tile_access.h"

namespace redtune {
namespace {

void declare_team(KernelContext& context) {
  const Kernel& kernel = context.kernel;
  if (kernel.lanes == Lanes::AcrossOwnRows)
    context.code.line("using Team = Warps<{}, {}>;", kernel.kept.threads, kernel.swept.threads);
  else
    context.code.line("using Team = Block<{}, {}, {}>;", kernel.kept.threads, kernel.swept.threads,
                      kernel.kept_fastest());
}

void declare_temporaries(KernelContext& context) {
  const Schedule& schedule = context.schedule;
  const Kernel& kernel = context.kernel;
  std::set<BufferId> buffers;
  for (const ValueId id : schedule.values_of(kernel, Value::Kind::Load))
    buffers.insert(schedule.values[id].buffer);
  for (const Store& store : kernel.stores) buffers.insert(store.buffer);
  if (const auto* tree = std::get_if<scans::LookBack>(&kernel.scans)) buffers.insert(tree->slots);
  for (const BufferId buffer : buffers) {
    if (schedule.argument(buffer) == nullptr)
      context.code.line("auto* const {} = {};", context.module.name_of(buffer),
                        context.module.temporary(buffer));
  }
}

void write_rows_of_block(KernelContext& context, Placement& placement) {
  const Kernel& kernel = context.kernel;
  if (holds<rows::OneTile>(kernel.rows)) {
    context.code.line("const Index tile = {};", context.block_x);
    placement.write_rows();
  }
  placement.write_extent();
  // All of the thread's rows lie in the same run.
  if (kernel.longest_run && kernel.kept.vector > 1) context.code.line("constexpr Index c = 0;");
}

/// Blocks start nearly in order, so some block will soon take the tile with this one's number.
void prefetch_likely_tile(KernelContext& context, Placement& placement) {
  const auto scope = context.code.braces();
  write_place(context.kernel, "blockIdx.x", context.module, context.code);
  write_rows_of_block(context, placement);
  for (const ValueId id : context.flow.loads()) {
    if (context.guard_of(context.schedule.values[id]).empty())
      write_prefetch(context, id, placement.only_tile());
  }
}

void write_read_ahead(KernelContext& context, const ReadAhead& ahead) {
  Module& module = context.module;
  const Expr& blocks = context.kernel.kept.grid;
  module.must_hold(blocks + ahead.blocks);
  const auto leader = context.code.when("threadIdx.x == 0");
  for (const BufferId input : ahead.inputs) {
    context.code.line("prefetch_share({}, {}, {} + {}, {});", module.name_of(input),
                      module.spell(context.schedule.buffers[input].elements), context.block_x,
                      ahead.blocks, module.spell(blocks));
  }
}

}  // namespace

void write_entry(KernelContext& context, Placement& placement) {
  const Kernel& kernel = context.kernel;
  Code& code = context.code;
  declare_team(context);
  declare_temporaries(context);
  const auto* tree = std::get_if<scans::LookBack>(&kernel.scans);
  if (tree != nullptr) {
    prefetch_likely_tile(context, placement);
    code.line("await_previous_kernel();");
    write_turn(context, *tree);
  }
  if (holds<rows::Resident>(kernel.rows))
    code.line("const Index part = blockIdx.x * Team::kRows + Team::row();");
  if (holds<combine::SecondKernel>(kernel.combine))
    code.line("const Index part = {};", context.block_y);
  if (kernel.swept.grid != 1 && kernel.swept.grid.is_constant())
    code.line("assume({} < {});", context.block_y, context.module.spell(kernel.swept.grid));
  write_early_introductions(context);
  if (kernel.ahead) write_read_ahead(context, *kernel.ahead);
  if (tree == nullptr && !kernel.follows()) code.line("await_previous_kernel();");
  write_introductions(context);
  write_rows_of_block(context, placement);
}

}  // namespace redtune
