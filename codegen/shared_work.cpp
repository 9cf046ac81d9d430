#include "codegen/shared_work.h"

#include <algorithm>

#include "codegen/placement.h"
#include "codegen/prelude_names.h"

namespace redtune {
namespace {

std::string exchange_scratch(const KernelContext& context, ValueId id) {
  return fmt::format("shared_at<u8>({})", context.shared.exchanges.at(id));
}

/// Slots lie as [scan][tile of rows][tile along the rows], after the ticket's.
std::string first_slot(KernelContext& context, ValueId scan, const scans::LookBack& tree) {
  const Kernel& kernel = context.kernel;
  const std::vector<ValueId> all = scans_of(context.schedule, kernel);
  const Expr earlier = kernel.kept.grid * (std::ranges::find(all, scan) - all.begin());
  return fmt::format("{} + {} + (i64({}) + block_x) * ({}) * {}",
                     context.module.name_of(tree.slots), kSlotsInSector,
                     context.module.spell(earlier), context.blocks_per_row(), tree.per_block);
}

/// The prelude's object that knows what precedes a block's first tile.
struct Earlier {
  std::string type = "WholeRows";
  std::string members = {};
};

Earlier earlier_tiles(KernelContext& context, ValueId scan) {
  if (const auto* tree = std::get_if<scans::LookBack>(&context.kernel.scans)) {
    return {fmt::format("LookBack<{}, {}>", tree->radix, tree->per_block),
            first_slot(context, scan, *tree) + ", u32(block_y)"};
  }
  if (!holds<scans::AcrossCluster>(context.kernel.scans)) return {};
  return {fmt::format("EarlierPeers<{}, {}>", context.blocks_per_row(),
                      context.scans_before_combining()),
          fmt::format("shared_at<u8>({})", context.shared.totals)};
}

}  // namespace

void write_turn(KernelContext& context, const scans::LookBack& tree) {
  context.module.must_hold(context.kernel.blocks());
  context.code.line("const Index turn = take_turn({}, shared_at<u32>({}));",
                    context.module.name_of(tree.slots), context.shared.ticket);
  write_place(context.kernel, "turn", context.module, context.code);
}

std::string scanner(const KernelContext& context, ValueId scan) {
  return "scan_" + context.variable(scan);
}

void declare_scanner(KernelContext& context, ValueId scan) {
  for (const Extra extra :
       {Extra::Tuples, Extra::Compensation, Extra::AcrossBlocks, Extra::Exchange, Extra::Scan})
    context.module.include(extra);
  const Kernel& kernel = context.kernel;
  const Value& value = context.schedule.values[scan];
  const Earlier earlier = earlier_tiles(context, scan);
  context.code.line("Scan<Team, {}, {}, {}, {}, {}> {}{{{{{}}}, {{{}}}}};",
                    spell_reducer(context.schedule, value), kernel.kept.unroll, kernel.kept.vector,
                    exchange_bytes(kernel, value), earlier.type, scanner(context, scan),
                    exchange_scratch(context, scan), earlier.members);
}

void declare_list(KernelContext& context, ValueId list) {
  for (const Extra extra : {Extra::Exchange, Extra::Histogram, Extra::Sorting, Extra::TopK})
    context.module.include(extra);
  const Ranking& ranking = context.kernel.list();
  const Value& value = context.schedule.values[list];
  const std::string types = fmt::format("{}, {}", name_of(value.type),
                                        name_of(context.schedule.values[value.operands[1]].type));
  if (ranking.by_rounds) {
    context.code.line("TopByRounds<Team, {0}, {1}> {2}(shared_at<Entry<{0}>>({3}));", types,
                      ranking.count, context.variable(list), context.shared.lists);
    return;
  }
  context.code.line(
      "TopK<Team, {0}, {1}, {2}, {3}, {4}> {5}(shared_at<Entry<{0}>>({6}), shared_at<int>({7}), "
      "{8});",
      types, ranking.count, ranking.room, ranking.bins_per_lane(context.kernel.swept.threads),
      exchange_bytes(context.kernel, value), context.variable(list), context.shared.lists,
      context.shared.bins, exchange_scratch(context, list));
  if (const std::optional<ValueId> bound = value.starting_bound())
    context.code.line("{}.start_from({});", context.variable(list),
                      context.use(*bound, context.body()));
}

void finish_list(KernelContext& context, ValueId list) {
  const Ranking& ranking = context.kernel.list();
  if (ranking.is_sorted())
    context.code.line("{}.sort();", context.variable(list));
  else
    context.code.line("{}.shorten<{}>();", context.variable(list), ranking.ranks());
}

}  // namespace redtune
