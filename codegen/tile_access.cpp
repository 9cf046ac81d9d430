#include "codegen/tile_access.h"

namespace redtune {
namespace {

std::string_view type_of(const KernelContext& context, BufferId buffer) {
  return name_of(context.schedule.buffers[buffer].type);
}

std::string in_shared(KernelContext& context, BufferId buffer, const Expr& region) {
  return fmt::format("shared_at<{}>({})", type_of(context, buffer), context.module.spell(region));
}

std::string in_global(KernelContext& context, BufferId buffer, const Expr& offset,
                      const TileSpan& span, Within within) {
  return fmt::format("&{}[{}]", context.module.name_of(buffer),
                     context.spell(offset, span, within));
}

std::string in_flat_tile(KernelContext& context, BufferId buffer, const Expr& region,
                         const Expr& offset, const TileSpan& span, Within within) {
  return fmt::format("&{}[{}]", in_shared(context, buffer, region),
                     context.spell_in_tile(offset, span, within));
}

/// A thread's stashed vectors are its own, so they need no barrier.
std::string in_stash(KernelContext& context, ValueId id, const Access& access) {
  const Kernel& kernel = context.kernel;
  const std::string row =
      context.flow.varies_between_rows(id) ? counter("k", kernel.kept.unroll) : "0";
  return fmt::format(
      "&{}[(((step * {} + {}) * {} + {}) * {} + Team::thread()) * {}]",
      in_shared(context, context.schedule.values[id].buffer, context.shared.loads.at(id)),
      kernel.swept.unroll, counter("u", kernel.swept.unroll), kernel.kept.unroll, row,
      kernel.threads(), access.count());
}

i64 row_vectors(const KernelContext& context, ValueId load) {
  return context.flow.varies_between_rows(load) ? context.kernel.kept.unroll : 1;
}

std::string pack_type(const KernelContext& context, const Value& load, const TileSpan& span) {
  const Access access = context.access(load.buffer, load.index[0], span);
  return fmt::format("Pack<{}, {}, {}>", type_of(context, load.buffer), access.count(),
                     access.bytes);
}

/// Repeats `write` for each run of a vector that has several, with the number of its first element.
template <class Write>
void for_each_run(KernelContext& context, const Access& access, Write write) {
  const char outer = access.rows_inner ? 'j' : 'c';
  const auto runs = context.code.repeat(outer, access.count() / access.run);
  context.code.line("constexpr Index {} = 0;", access.rows_inner ? 'c' : 'j');
  write(fmt::format("{} * {}", outer, access.run));
}

void write_load(KernelContext& context, ValueId id, const TileSpan& span,
                const std::string& prefix) {
  const Value& load = context.schedule.values[id];
  const Access access = context.access(load.buffer, load.index[0], span);
  const std::string pack =
      fmt::format("{}{}[{}]", prefix, context.packs(id, span), counter("u", span.unroll));
  context.module.rely_on_alignment(load.buffer, access.bytes);
  if (!access.contiguous && access.run > 1) {
    for_each_run(context, access, [&](const std::string& first) {
      context.code.line("{}.load_run<{}>({}, {});", pack, access.run, first,
                        in_global(context, load.buffer, load.index[0], span, Within::Element));
    });
    return;
  }
  if (!access.contiguous) {
    const auto rows = context.code.repeat('c', access.rows);
    const auto positions = context.code.repeat('j', access.positions);
    context.code.line("{}.load_piece({}, {});", pack, KernelContext::element(access),
                      in_global(context, load.buffer, load.index[0], span, Within::Element));
    return;
  }
  const auto region = context.shared.loads.find(id);
  context.code.line(
      "{}.load({});", pack,
      region == context.shared.loads.end() || span.is_edge()
          ? in_global(context, load.buffer, load.index[0], span, Within::Start)
      : context.kernel.staging == Staging::FlatTile
          ? in_flat_tile(context, load.buffer, region->second, load.index[0], span, Within::Start)
          : in_stash(context, id, access));
}

void write_flat_copy(KernelContext& context, BufferId buffer, const Expr& region, bool inward) {
  const std::string shared = in_shared(context, buffer, region);
  const std::string global = context.module.name_of(buffer) + " + flat_start";
  context.module.rely_on_alignment(buffer, kVectorBytes);
  context.code.line("{}_flat<Team::kThreads>({}, {}, flat_count);", inward ? "load" : "store",
                    inward ? shared : global, inward ? global : shared);
}

}  // namespace

std::string packs_type(const KernelContext& context, ValueId load, const TileSpan& span) {
  const Value& value = context.schedule.values[load];
  const std::string packs =
      fmt::format("Array<{}, {}>", pack_type(context, value, span), span.unroll);
  return row_vectors(context, load) > 1
             ? fmt::format("Array<{}, {}>", packs, row_vectors(context, load))
             : packs;
}

void write_loads(KernelContext& context, const std::vector<ValueId>& loads, const TileSpan& span,
                 const std::string& prefix) {
  for (const ValueId id : loads) {
    const auto rows = context.code.repeat('k', row_vectors(context, id));
    const auto vectors = context.code.repeat('u', span.unroll);
    const auto live = context.code.when(span.guard());
    write_load(context, id, span, prefix);
  }
}

void declare_and_load(KernelContext& context, const std::vector<ValueId>& loads,
                      const TileSpan& span) {
  for (const ValueId id : loads)
    context.code.line("{} {};", packs_type(context, id, span), context.packs(id, span, false));
  write_loads(context, loads, span);
}

void declare_gather(KernelContext& context, ValueId load, const TileSpan& span) {
  const Value& value = context.schedule.values[load];
  context.code.line("{} {}{{}};", pack_type(context, value, span), context.variable(load));
}

void write_gather(KernelContext& context, ValueId load, const TileSpan& span) {
  const Value& value = context.schedule.values[load];
  context.module.rely_on_alignment(value.buffer,
                                   context.access(value.buffer, value.index[0], span).bytes);
  const auto exists = context.code.when(context.guard_of(value));
  context.code.line("{}.load({});", context.variable(load),
                    in_global(context, value.buffer, value.index[0], span, Within::Start));
}

void write_stash(KernelContext& context, const TileSpan& span) {
  context.module.include(Extra::Staging);
  for (const auto& [id, region] : context.shared.loads) {
    const Value& load = context.schedule.values[id];
    const Access access = context.access(load.buffer, load.index[0], span);
    const auto rows = context.code.repeat('k', row_vectors(context, id));
    const auto vectors = context.code.repeat('u', span.unroll);
    const auto live = context.code.when(span.guard());
    const std::string to = in_stash(context, id, access);
    context.code.line("stash<{}, {}>({}, {});", access.count(), access.bytes, to,
                      in_global(context, load.buffer, load.index[0], span, Within::Start));
  }
}

void write_flat_loads(KernelContext& context) {
  const Loop& kept = context.kernel.kept;
  const std::string length = context.module.spell(context.kernel.swept.extent());
  context.module.include(Extra::Staging);
  context.module.must_hold((kept.extent() + kept.tile()) * context.kernel.swept.extent());
  context.code.line("const Index flat_start = tile * {} * ({});", kept.tile(), length);
  context.code.line("const int flat_count = {} * ({});",
                    context.has_spare_rows()
                        ? fmt::format("minimum<Index>({0}, {1} - tile * {0})", kept.tile(),
                                      context.module.spell(kept.extent()))
                        : std::to_string(kept.tile()),
                    length);
  for (const auto& [id, region] : context.shared.loads)
    write_flat_copy(context, context.schedule.values[id].buffer, region, true);
}

void write_flat_stores(KernelContext& context) {
  for (const auto& [buffer, region] : context.shared.stores)
    write_flat_copy(context, buffer, region, false);
}

VectorStore::VectorStore(KernelContext& context, const Store& store, const TileSpan& span)
    : context_(context),
      store_(store),
      span_(span),
      access_(context.access(store.buffer, store.index[0], span)),
      value_(store.value),
      name_("to_" + context.module.name_of(store.buffer)) {
  const Value& value = context.schedule.values[value_];
  const bool narrows = value.kind == Value::Kind::Compute && value.op == Op::Cast &&
                       is_narrow(value.type) &&
                       value.type == context.schedule.buffers[store.buffer].type;
  if (narrows && context.schedule.values[value.operands[0]].type == DType::F32)
    value_ = value.operands[0];
  context.code.line("Array<{}, {}> {};", name_of(widened(value.type)), access_.count(), name_);
}

void VectorStore::collect() {
  context_.code.line("{}[{}] = {};", name_, KernelContext::element(access_),
                     context_.use(value_, span_));
}

void VectorStore::write(const std::string& condition) {
  const BufferId buffer = store_.buffer;
  const Expr& offset = store_.index[0];
  const auto guard = context_.code.when(condition);
  context_.module.rely_on_alignment(buffer, access_.bytes);
  if (!access_.contiguous && access_.run > 1) {
    for_each_run(context_, access_, [&](const std::string& first) {
      context_.code.line("store_run<{}, {}>({}, {}, {});", access_.bytes, access_.run,
                         in_global(context_, buffer, offset, span_, Within::Element), name_, first);
    });
    return;
  }
  if (!access_.contiguous) {
    const auto rows = context_.code.repeat('c', access_.rows);
    const auto positions = context_.code.repeat('j', access_.positions);
    context_.code.line("store_one({}, {}[{}]);",
                       in_global(context_, buffer, offset, span_, Within::Element), name_,
                       KernelContext::element(access_));
    return;
  }
  const auto region = context_.shared.stores.find(buffer);
  context_.code.line(
      "store<{}>({}, {});", access_.bytes,
      region == context_.shared.stores.end()
          ? in_global(context_, buffer, offset, span_, Within::Start)
          : in_flat_tile(context_, buffer, region->second, offset, span_, Within::Start),
      name_);
}

}  // namespace redtune
