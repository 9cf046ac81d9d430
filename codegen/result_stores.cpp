#include "codegen/result_stores.h"

#include <algorithm>

#include "codegen/tile_access.h"

namespace redtune {
namespace {

/// Whether several blocks get as far as a row's stores, and only the first may make them. Those of
/// a cluster may all make them, unless one would then read what another has replaced.
bool leaves_row_stores_to_one_block(const KernelContext& context,
                                    const std::vector<Store>& stores) {
  const Kernel& kernel = context.kernel;
  const auto in_place = [&](const Store& store) {
    return context.schedule.is_in_place(store.buffer);
  };
  return holds<combine::Grid>(kernel.combine) ||
         (holds<combine::InBlock>(kernel.combine) && kernel.swept.grid != 1) ||
         (holds<combine::Cluster>(kernel.combine) && std::ranges::any_of(stores, in_place));
}

}  // namespace

void write_row_stores(KernelContext& context, RowValues& row_values,
                      const std::vector<Store>& stores) {
  Code& code = context.code;
  code.blank();
  const auto leader = code.when(
      both("Team::lane() == 0",
           leaves_row_stores_to_one_block(context, stores) ? context.block_y + " == 0" : ""));
  for (const Store& store : stores) {
    VectorStore vector(context, store, context.body());
    row_values.define({vector.value(), store.only_if.value_or(vector.value())});
    row_values.define(mentioned_in(store.index));
    const auto rows = code.repeat('k', context.kernel.kept.unroll);
    {
      const auto lanes = code.repeat('c', context.kernel.kept.vector);
      vector.collect();
    }
    vector.write(
        both(context.owns(), store.only_if ? context.use(*store.only_if, context.body()) : ""));
  }
}

void write_rank_stores(KernelContext& context, const RowValues& row_values,
                       const std::vector<Store>& stores) {
  Code& code = context.code;
  code.blank();
  const auto ranks =
      code.block(fmt::format("for (Index rank = Team::lane(); rank < {}; rank += Team::kLanes)",
                             context.kernel.list().ranks()));
  RowValues of_rank = row_values;
  for (const Store& store : stores) of_rank.define({store.value});
  for (const Store& store : stores) {
    VectorStore vector(context, store, context.body());
    vector.collect();
    vector.write(context.owns());
  }
}

void write_column_stores(KernelContext& context, const TileSpan& span,
                         const std::vector<Store>& stores) {
  Code& code = context.code;
  const auto vectors = code.repeat('u', span.unroll);
  const auto live = code.when(span.guard());
  for (const Store& store : stores) {
    VectorStore vector(context, store, span);
    {
      const auto elements = code.repeat('j', span.vector);
      vector.collect();
    }
    vector.write("");
  }
}

}  // namespace redtune
