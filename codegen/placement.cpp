#include "codegen/placement.h"

#include "ir/schedule/chains.h"

namespace redtune {

void write_place(const Kernel& kernel, std::string_view number, Module& module, Code& code) {
  const bool x_first = kernel.kept_fastest();
  const char* slow = x_first ? "block_y" : "block_x";
  code.line("const Index width = {};", module.spell(kernel.fastest().grid));
  code.line("const Index {} = quotient<Index>({}, width);", slow, number);
  code.line("const Index {} = {} - {} * width;", x_first ? "block_x" : "block_y", number, slow);
}

void Placement::write_rows() {
  module_.must_hold((kept_.tiles() + (kept_.serial ? kept_.grid : 0)) * kept_.tile());
  const std::string size = kept_.unroll > 1 ? fmt::format("[{}]", kept_.unroll) : "";
  const std::string row = context_.per_row("row");
  code_.line("Index row{};", size);
  if (context_.has_spare_rows()) code_.line("bool owns{};", size);
  const auto each = code_.repeat('k', kept_.unroll);
  code_.line("{} = tile * {} + {}Team::row();", row, kept_.tile(),
             kept_.unroll > 1 ? fmt::format("k * {} + ", kept_.threads) : "");
  if (!context_.has_spare_rows()) return;
  code_.line("{} = {} < {};", context_.owns(), row, spell(kept_.vectors()));
  code_.line("if (!{}) {} = {};", context_.owns(), row, spell(kept_.vectors() - 1));
}

bool Placement::fills_whole_tiles() const {
  return !kernel_.is_peeled() && !kernel_.longest_run && !interleaves_parts(kernel_) &&
         context_.schedule.domain.divides(swept_.tile() * swept_.vector, swept_.extent());
}

TileSpan Placement::only_tile() const {
  return context_.body(is_always_full() ? TileSpan::Kind::Full : TileSpan::Kind::Partial);
}

void Placement::write_live() {
  if (interleaves_parts(kernel_)) {
    const Expr distance = vectors_to(kernel_, Expr::axis(0, swept_.unroll));
    code_.line("const auto live = [&](Index u) {{ return {} < vectors - first; }};",
               module_.spell(distance, [](const Atom&) { return "u"; }));
  } else {
    code_.line("const Live<Index, {}> live{{vectors - first}};", swept_.threads);
  }
}

void Placement::write_extent() {
  module_.must_hold(swept_.extent());
  const bool interleaved = interleaves_parts(kernel_);
  module_.must_hold(swept_.vectors() +
                    (swept_.grid + (interleaved ? swept_.grid : 1)) * swept_.tile());
  if (kernel_.is_peeled())
    write_peeling();
  else if (kernel_.longest_run)
    module_.must_hold(*kernel_.longest_run + 2 * swept_.tile());
  else
    code_.line("const Index vectors = {};", spell(swept_.vectors()));
  const i64 apart = kernel_.order ? kernel_.order->run / swept_.vector : swept_.tile();
  code_.line("const Index {} = {}Team::lane();", swept_.serial ? "start" : "first",
             swept_.grid == 1 ? "" : fmt::format("Index({}) * {} + ", context_.block_y, apart));
  if (!swept_.serial && !is_always_full()) write_live();
  if (!swept_.serial && kernel_.staging == Staging::Stash) code_.line("constexpr int step = 0;");
}

void Placement::write_peeling() {
  const std::string length = spell(swept_.extent());
  const Expr phase = kernel_.phase();
  code_.line("const Index head = {};",
             phase == 0 ? "0"
                        : fmt::format("minimum<Index>(-({}) & {}, {})",
                                      context_.spell(phase, context_.body(), Within::Start),
                                      swept_.vector - 1, length));
  code_.line("const Index vectors = quotient<Index>({} - head, {});", length, swept_.vector);
  if (kernel_.order) {
    write_ordered_edges(length);
    return;
  }
  code_.line("const Live<Index, {}> edge_live{{{}{} - vectors * {} - Team::lane()}};",
             swept_.threads, swept_.grid == 1 ? "" : context_.block_y + " > 0 ? 0 : ", length,
             swept_.vector);
  const auto lambda = code_.block("const auto edge = [&](Index u)", "};");
  code_.line("const Index nth = Team::lane() + u * {};", swept_.threads);
  code_.line("return nth < head ? nth : nth + vectors * {};", swept_.vector);
}

/// An element of the cut vector before the row's first whole one, or after its last, goes to the
/// lane that its place in that vector names. The thread's earlier ones come from the former.
void Placement::write_ordered_edges(const std::string& length) {
  const i64 heads = context_.edge().unroll / 2;
  code_.line("const auto place = [&](Index u) {{ return Team::lane() + u % {} * {}; }};", heads,
             swept_.threads);
  code_.line(
      "const auto edge = [&](Index u) {{ return head + (u < {} ? -1 : vectors) * {} + place(u); "
      "}};",
      heads, swept_.vector);
  const auto lambda = code_.block("const auto edge_live = [&](Index u)", "};");
  code_.line("return {}place(u) < {} && edge(u) >= 0 && edge(u) < {};",
             swept_.grid == 1 ? "" : context_.block_y + " == 0 && ", swept_.vector, length);
}

/// The vectors from one of a thread's tiles to its next.
std::string Placement::stride() {
  return swept_.grid.is_constant()
             ? spell(swept_.grid * swept_.tile())
             : fmt::format("{} * {}", context_.blocks_per_row(), swept_.tile());
}

/// The thread's first vector after so many of its tiles.
std::string Placement::after(i64 tiles) {
  return tiles == 0 ? "start" : fmt::format("start + {} * {}", tiles, stride());
}

std::string Placement::full_tiles(i64 skipped) {
  return fmt::format("full_tiles<Index>(vectors - {} - ({}), {})", swept_.tile() - swept_.threads,
                     after(skipped), stride());
}

/// Whether a tile's place in shared memory or among the tiers follows from `step`.
bool Placement::counts_steps() const {
  return kernel_.staging == Staging::Stash || holds<registers::Tiered>(kernel_.registers);
}

std::string Placement::next_tile() {
  return fmt::format("first += {}{}", stride(), counts_steps() ? ", ++step" : "");
}

void Placement::loop_over_all_tiles(const WriteTile& write_tile) {
  std::string goes_on = leading_vector() + " < vectors";
  // Rows that share a warp take each step together, though peeling leaves them unequal.
  if (kernel_.is_peeled() && swept_.threads < kWarpSize) goes_on = "any_in_warp(" + goes_on + ")";
  const auto loop = code_.block(fmt::format("NO_UNROLL for (; {}; {})", goes_on, next_tile()));
  write_live();
  write_tile(context_.body(TileSpan::Kind::Partial));
}

void Placement::loop_over_full_tiles(const WriteTile& write_tile) {
  const Expr further =
      kernel_.sweeps_in_step() ? swept_.tile() - 1 : vectors_to(kernel_, swept_.unroll - 1);
  const std::string last = leading_vector() + (further != 0 ? " + " + spell(further) : "");
  const auto loop = code_.block(fmt::format("{}for (; {} < vectors; {})",
                                            further != 0 ? "NO_UNROLL " : "", last, next_tile()));
  write_tile(context_.body());
}

void Placement::write_last_tile(const WriteTile& write_tile) {
  if ((swept_.unroll == 1 && !kernel_.sweeps_in_step()) || fills_whole_tiles()) return;
  const auto tail = code_.when(leading_vector() + " < vectors");
  write_live();
  write_tile(context_.body(TileSpan::Kind::Partial));
}

void Placement::walk_tiles(const WriteTile& write_tile, i64 skipped) {
  const auto scope = code_.braces();
  if (!swept_.serial) {
    write_tile(only_tile());
    return;
  }
  code_.line("Index first = {}{};", after(skipped), counts_steps() ? ", step = 0" : "");
  // A list's code is so long that a second copy, for full tiles, would double the compile.
  if (kernel_.ranking && !fills_whole_tiles()) {
    loop_over_all_tiles(write_tile);
  } else {
    loop_over_full_tiles(write_tile);
    write_last_tile(write_tile);
  }
}

void Placement::walk_tiles_backwards(const WriteTile& write_tile, i64 skipped) {
  const auto scope = code_.braces();
  code_.line("Index step = {};", full_tiles(skipped));
  code_.line("Index first = {} + step * {};", after(skipped), stride());
  write_last_tile(write_tile);
  const auto loop = code_.block("NO_UNROLL while (step > 0)");
  code_.line("--step, first -= {};", stride());
  write_tile(context_.body());
}

void Placement::visit_tile(const std::string& tile, const WriteTile& write_tile) {
  code_.line("const Index first = start + {} * {};", tile, stride());
  write_tile(context_.body());
}

}  // namespace redtune
