#include "codegen/block_tiles.h"

namespace redtune {
namespace {

enum class Way : std::uint8_t { In, Out };

void write_flat_extent(KernelContext& context) {
  const Loop& kept = context.kernel.kept;
  const std::string length = context.module.spell(context.kernel.swept.extent());
  context.module.must_hold((kept.extent() + kept.tile()) * context.kernel.swept.extent());
  context.code.line("const Index flat_start = tile * {} * ({});", kept.tile(), length);
  context.code.line("const int flat_count = {} * ({});",
                    context.has_spare_rows()
                        ? fmt::format("minimum<Index>({0}, {1} - tile * {0})", kept.tile(),
                                      context.module.spell(kept.extent()))
                        : std::to_string(kept.tile()),
                    length);
}

void write_flat_copy(KernelContext& context, BufferId buffer, const Expr& region, Way way) {
  const std::string shared = in_shared(context, buffer, region);
  const std::string global = context.module.name_of(buffer) + " + flat_start";
  const bool inward = way == Way::In;
  context.module.rely_on_alignment(buffer, kVectorBytes);
  context.code.line("{}_flat<Team::kThreads>({}, {}, flat_count);", inward ? "load" : "store",
                    inward ? shared : global, inward ? global : shared);
}

CrossTile crossed(const KernelContext& context, const Address& stream) {
  return cross_tile_of(context.schedule, context.kernel, stream).value_or(CrossTile{});
}

/// Lines are ordered by their place in a vector first, so that a warp's lanes have neighbouring
/// ones.
std::string place_in_cross_tile(const KernelContext& context, const CrossTile& tile,
                                Within within) {
  const Kernel& kernel = context.kernel;
  const auto vector = [](const Loop& loop, const char* pass, const char* thread) {
    return fmt::format("{} * {} + Team::{}()", counter(pass, loop.unroll), loop.threads, thread);
  };
  const auto element = [&](const Loop& loop, const char* name) {
    return counter(name, within == Within::Element ? loop.vector : 1);
  };
  std::pair vectors(vector(kernel.swept, "u", "lane"), vector(kernel.kept, "k", "row"));
  std::pair elements(element(kernel.swept, "j"), element(kernel.kept, "c"));
  if (kernel.kept_fastest()) {
    std::swap(vectors.first, vectors.second);
    std::swap(elements.first, elements.second);
  }
  return fmt::format("({} * {} + {}) * {} + ({}) * {} + {}", elements.first,
                     kernel.fastest().tile(), vectors.first, tile.pitch, vectors.second,
                     kernel.slowest().vector, elements.second);
}

/// Neighbouring threads take neighbouring pieces of a line.
void write_cross_copy(KernelContext& context, const Address& stream, const Expr& region, Way way) {
  const Kernel& kernel = context.kernel;
  const CrossTile tile = crossed(context, stream);
  const i64 per_line = tile.length / tile.width;
  const i64 bytes = tile.width * size_of(context.schedule.buffers[stream.buffer].type);
  Code& code = context.code;
  context.module.rely_on_alignment(stream.buffer, static_cast<int>(bytes));
  context.module.must_hold(kernel.kept.tiles() * kernel.kept.span());
  context.module.must_hold((kernel.swept.grid + 1) * kernel.swept.span());

  const i64 passes = ceil_div(tile.lines * per_line, kernel.threads());
  const auto scope = code.repeat_in_braces('p', passes);
  code.line("const u32 piece = {} * Team::kThreads + Team::thread();", counter("p", passes));
  code.line("const Index line = piece / {0}, along = piece % {0} * {1};", per_line, tile.width);
  code.line("const Index across = u32(line) % {0} * {1} + u32(line) / {0};",
            kernel.fastest().tile(), kernel.fastest().vector);
  code.line("const Index at_row = tile * {} + {};", kernel.kept.span(),
            kernel.kept_fastest() ? "across" : "along");
  code.line("const Index at_place = Index({}) * {} + {};", context.block_y, kernel.swept.span(),
            kernel.kept_fastest() ? "along" : "across");
  const auto inside = code.when(fmt::format("line < {} && at_row < {} && at_place < {}", tile.lines,
                                            context.module.spell(kernel.kept.extent()),
                                            context.module.spell(kernel.swept.extent())));
  const std::string shared =
      fmt::format("&{}[line * {} + along]", in_shared(context, stream.buffer, region), tile.pitch);
  const std::string global = fmt::format("&{}[{}]", context.module.name_of(stream.buffer),
                                         context.spell_at(stream.offset, "at_row", "at_place"));
  if (way == Way::In)
    code.line("load_piece<{}>({}, {});", bytes, shared, global);
  else
    code.line("write({}, read<{}>({}));", global, bytes, shared);
}

void write_copy(KernelContext& context, const Address& stream, const Expr& region, Way way) {
  if (context.kernel.staging == Staging::FlatTile)
    write_flat_copy(context, stream.buffer, region, way);
  else
    write_cross_copy(context, stream, region, way);
}

}  // namespace

std::string in_shared(KernelContext& context, BufferId buffer, const Expr& region) {
  return fmt::format("shared_at<{}>({})", name_of(context.schedule.buffers[buffer].type),
                     context.module.spell(region));
}

std::string in_block_tile(KernelContext& context, const Address& stream, const Expr& region,
                          const TileSpan& span, Within within) {
  return fmt::format("&{}[{}]", in_shared(context, stream.buffer, region),
                     context.kernel.staging == Staging::FlatTile
                         ? context.spell_in_tile(stream.offset, span, within)
                         : place_in_cross_tile(context, crossed(context, stream), within));
}

void write_tile_loads(KernelContext& context, const StageStep& step) {
  context.module.include(Extra::Staging);
  if (step.how == Staging::FlatTile) write_flat_extent(context);
  for (const auto& [id, region] : context.shared.loads) {
    const Value& load = context.schedule.values[id];
    write_copy(context, address_of(load), region, Way::In);
  }
}

void write_tile_stores(KernelContext& context, const UnstageStep& step) {
  for (const auto& [buffer, region] : context.shared.stores) {
    const auto tile = std::ranges::find(step.tiles, buffer, &UnstageStep::Tile::buffer);
    write_copy(context, {buffer, tile->offset}, region, Way::Out);
  }
}

}  // namespace redtune
