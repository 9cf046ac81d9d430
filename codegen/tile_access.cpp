#include "codegen/tile_access.h"

#include <algorithm>
#include <ranges>

#include "codegen/block_tiles.h"

namespace redtune {
namespace {

std::string_view type_of(const KernelContext& context, BufferId buffer) {
  return name_of(context.schedule.buffers[buffer].type);
}

std::string in_global(KernelContext& context, BufferId buffer, const Expr& offset,
                      const TileSpan& span, Within within) {
  return fmt::format("&{}[{}]", context.module.name_of(buffer),
                     context.spell(offset, span, within));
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

void write_load(KernelContext& context, ValueId id, const TileSpan& span, const std::string& prefix,
                Memory memory) {
  const Value& load = context.schedule.values[id];
  const Access access = context.access(load.buffer, load.index[0], span);
  const std::string pack =
      fmt::format("{}{}[{}]", prefix, context.packs(id, span), counter("u", span.unroll));
  const auto address = [&](Within within) {
    const auto region = context.shared.loads.find(id);
    if (region == context.shared.loads.end() || span.is_edge() || memory == Memory::Global)
      return in_global(context, load.buffer, load.index[0], span, within);
    const Staging how = context.kernel.staging;
    return how == Staging::FlatTile || how == Staging::CrossTile
               ? in_block_tile(context, address_of(load), region->second, span, within)
               : in_stash(context, id, access);
  };
  context.module.rely_on_alignment(load.buffer, access.bytes);
  if (access.contiguous) {
    context.code.line("{}.load({});", pack, address(Within::Start));
  } else if (access.run > 1) {
    for_each_run(context, access, [&](const std::string& first) {
      context.code.line("{}.load_run<{}>({}, {});", pack, access.run, first,
                        address(Within::Element));
    });
  } else {
    const auto rows = context.code.repeat('c', access.rows);
    const auto positions = context.code.repeat('j', access.positions);
    context.code.line("{}.load_piece({}, {});", pack, KernelContext::element(access),
                      address(Within::Element));
  }
}

/// Finds out whether any element of the current vector is wanted, and returns that condition.
std::string write_mask(KernelContext& context, ValueId load, const Mask& mask,
                       const TileSpan& span) {
  std::string wanted = "wants_" + context.variable(load);
  context.code.line("bool {} = false;", wanted);
  const auto scope = context.code.braces();
  const auto rows = context.code.repeat('c', context.kernel.kept.vector);
  const auto positions = context.code.repeat('j', span.vector);
  context.define({mask.condition}, span);
  context.code.line("{} |= {}{};", wanted, mask.wanted ? "" : "!",
                    context.use(mask.condition, span));
  return wanted;
}

template <class Write>
void for_each_vector(KernelContext& context, ValueId load, const TileSpan& span, Write write) {
  const auto rows = context.code.repeat('k', row_vectors(context, load));
  const auto vectors = context.code.repeat('u', span.unroll);
  const auto live = context.code.when(span.guard());
  write();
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
                 const std::string& prefix, Memory memory) {
  const std::map<ValueId, Mask>& masks = context.lowered.masks;
  const auto is_masked = [&](ValueId id) { return !span.is_edge() && masks.contains(id); };
  std::vector<ValueId> masks_first = loads;
  std::ranges::stable_partition(masks_first, std::not_fn(is_masked));
  for (const ValueId id : masks_first) {
    for_each_vector(context, id, span, [&] {
      const auto wanted =
          context.code.when(is_masked(id) ? write_mask(context, id, masks.at(id), span) : "");
      write_load(context, id, span, prefix, memory);
    });
  }
}

void declare_loads(KernelContext& context, const std::vector<ValueId>& loads,
                   const TileSpan& span) {
  for (const ValueId id : loads) {
    const bool read_if_unloaded = context.lowered.masks.contains(id) || context.kernel.ranking;
    context.code.line("{} {}{};", packs_type(context, id, span), context.packs(id, span, false),
                      read_if_unloaded ? "{}" : "");
  }
}

void declare_and_load(KernelContext& context, const std::vector<ValueId>& loads,
                      const TileSpan& span) {
  declare_loads(context, loads, span);
  write_loads(context, loads, span);
}

void write_prefetch(KernelContext& context, ValueId load, const TileSpan& span) {
  const Value& value = context.schedule.values[load];
  const Access access = context.access(value.buffer, value.index[0], span);
  const auto ask = [&](Within within) {
    context.code.line("prefetch({});",
                      in_global(context, value.buffer, value.index[0], span, within));
  };
  for_each_vector(context, load, span, [&] {
    if (access.contiguous || access.run == 1)
      ask(Within::Start);
    else
      for_each_run(context, access, [&](const std::string&) { ask(Within::Element); });
  });
}

void write_gather(KernelContext& context, ValueId load, const TileSpan& span) {
  Code& code = context.code;
  const Value& value = context.schedule.values[load];
  context.module.rely_on_alignment(value.buffer,
                                   context.access(value.buffer, value.index[0], span).bytes);
  code.line("Array<{}, {}> {}{{}};", pack_type(context, value, span), span.unroll,
            context.variable(load));
  const auto vectors = code.repeat_in_braces('u', span.unroll);
  const auto exists = code.when(both(span.guard(), context.guard_of(value)));
  // The index holds for the whole vector, so that of its first element serves.
  code.line("constexpr Index c = 0, j = 0;");
  context.define(value.operands, span);
  code.line("{}[{}].load({});", context.variable(load), counter("u", span.unroll),
            in_global(context, value.buffer, value.index[0], span, Within::Start));
}

void write_stash(KernelContext& context, const TileSpan& span) {
  context.module.include(Extra::Staging);
  for (const ValueId id : std::views::keys(context.shared.loads)) {
    const Value& load = context.schedule.values[id];
    const Access access = context.access(load.buffer, load.index[0], span);
    for_each_vector(context, id, span, [&] {
      const std::string to = in_stash(context, id, access);
      context.code.line("stash<{}, {}>({}, {});", access.count(), access.bytes, to,
                        in_global(context, load.buffer, load.index[0], span, Within::Start));
    });
  }
}

void write_stash_from_registers(KernelContext& context, const std::vector<ValueId>& loads,
                                const TileSpan& span) {
  for (const ValueId id : loads) {
    const Value& load = context.schedule.values[id];
    for_each_vector(context, id, span, [&] {
      context.code.line("{}[{}].store({});", context.packs(id, span), counter("u", span.unroll),
                        in_stash(context, id, context.access(load.buffer, load.index[0], span)));
    });
  }
}

VectorStore::VectorStore(KernelContext& context, const Store& store, const TileSpan& span, i64 part)
    : context_(context),
      store_(store),
      span_(span),
      access_(context.access(store.buffer, store.index[0], span)),
      value_(store.value),
      name_(fmt::format("to{}_{}", part > 0 ? std::to_string(part) : "",
                        context.module.name_of(store.buffer))) {
  const Value& value = context.schedule.values[value_];
  const bool narrows = value.computes(Op::Cast) && is_narrow(value.type) &&
                       value.type == context.schedule.buffers[store.buffer].type;
  if (narrows && context.schedule.values[value.operands[0]].type == DType::F32)
    value_ = value.operands[0];
  context.code.line("Array<{}, {}> {};", name_of(widened(value.type)), access_.count(), name_);
}

void VectorStore::collect() {
  context_.code.line("{}[{}] = {};", name_, KernelContext::element(access_),
                     context_.use(value_, span_));
}

std::string VectorStore::address(Within within) {
  const auto region = context_.shared.stores.find(store_.buffer);
  return region == context_.shared.stores.end()
             ? in_global(context_, store_.buffer, store_.index[0], span_, within)
             : in_block_tile(context_, address_of(store_), region->second, span_, within);
}

void VectorStore::write(const std::string& condition) {
  Code& code = context_.code;
  const auto guard = code.when(condition);
  context_.module.rely_on_alignment(store_.buffer, access_.bytes);
  if (access_.contiguous) {
    code.line("store<{}>({}, {});", access_.bytes, address(Within::Start), name_);
  } else if (access_.run > 1) {
    for_each_run(context_, access_, [&](const std::string& first) {
      code.line("store_run<{}, {}>({}, {}, {});", access_.bytes, access_.run,
                address(Within::Element), name_, first);
    });
  } else {
    const auto rows = code.repeat('c', access_.rows);
    const auto positions = code.repeat('j', access_.positions);
    code.line("store_one({}, {}[{}]);", address(Within::Element), name_,
              KernelContext::element(access_));
  }
}

}  // namespace redtune
