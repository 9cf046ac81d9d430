// The outline of every kernel: place the thread, load what stays, then for each sweep initialise,
// walk the tiles and combine; at the end store the rows' results.
#include "codegen/generate.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "codegen/prelude_names.h"
#include "codegen/tile_access.h"
#include "codegen/tile_work.h"

namespace redtune {
namespace {

using Kind = Value::Kind;

class KernelWriter {
 public:
  KernelWriter(const Schedule& schedule, const Kernel& kernel, Module& module)
      : context_(schedule, kernel, module),
        schedule_(schedule),
        kernel_(kernel),
        kept_(kernel.kept),
        swept_(kernel.swept),
        flow_(context_.flow),
        module_(module),
        code_(context_.code) {}

  void write() {
    write_entry();
    if (kept_.serial) {
      write_row_loop();
    } else {
      code_.line("const Index tile = blockIdx.x;");
      write_rows();
      write_extent();
      write_first_loads();
      write_sweeps();
    }
    const i64 cluster = kernel_.combine == GridCombine::Cluster ? swept_.grid.constant_term() : 1;
    module_.add_kernel({kernel_.name, kept_.grid, swept_.grid, static_cast<int>(kernel_.threads()),
                        static_cast<int>(cluster), context_.shared.bytes,
                        schedule_.domain.highest(context_.shared.bytes)},
                       code_.text());
  }

 private:
  std::string spell(const Expr& e) { return module_.spell(e); }
  std::string blocks_per_row() {
    return swept_.grid.is_constant() ? spell(swept_.grid) : "Index(gridDim.y)";
  }

  void write_entry() {
    code_.line("using Team = Block<{}, {}, {}>;", kept_.threads, swept_.threads,
               kernel_.kept_fastest);
    std::set<BufferId> buffers;
    for (const ValueId id : schedule_.values_of(kernel_, Kind::Load))
      buffers.insert(schedule_.values[id].buffer);
    for (const Store& store : kernel_.stores) buffers.insert(store.buffer);
    for (const BufferId buffer : buffers) {
      if (schedule_.argument(buffer) == nullptr)
        code_.line("auto* const {} = {};", module_.name_of(buffer), module_.temporary(buffer));
    }
    if (kernel_.part)
      code_.line("const Index part = {};",
                 kept_.serial ? "blockIdx.x * Team::kRows + Team::row()" : "blockIdx.y");
    if (swept_.grid != 1 && swept_.grid.is_constant())
      code_.line("assume(blockIdx.y < {});", spell(swept_.grid));
    if (kernel_.combine == GridCombine::Cluster) write_join_cluster();
    code_.line("await_previous_kernel();");
  }

  void write_join_cluster() {
    std::vector<i64> scratch;
    for (size_t number = 0; number < flow_.sweeps().size(); ++number) {
      if (state_bytes(schedule_, flow_.sweeps()[number]) > 0)
        scratch.push_back(context_.shared.combines[number]);
    }
    module_.include(Extra::Cluster);
    code_.line("join_cluster({});", fmt::join(scratch, ", "));
  }

  /// Numbers the thread's row vectors within `tile`.
  void write_rows() {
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

  bool fills_whole_tiles() const {
    return !kernel_.peel &&
           schedule_.domain.divides(swept_.tile() * swept_.vector, swept_.extent());
  }
  bool is_always_full() const { return fills_whole_tiles() && swept_.grid == swept_.tiles(); }
  TileSpan only_tile() const { return context_.body(is_always_full() ? "all_live" : "live"); }
  void write_live() {
    code_.line("const Live<Index, {}> live{{vectors - first}};", swept_.threads);
  }

  /// Counts the row's vectors, and finds the thread's first.
  void write_extent() {
    module_.must_hold(swept_.extent());
    module_.must_hold(swept_.vectors() + (swept_.grid + 1) * swept_.tile());
    if (kernel_.peel)
      write_peeling();
    else
      code_.line("const Index vectors = {};", spell(swept_.vectors()));
    code_.line("const Index {} = {}Team::lane();", swept_.serial ? "start" : "first",
               swept_.grid == 1 ? "" : fmt::format("Index(blockIdx.y) * {} + ", swept_.tile()));
    if (!swept_.serial && !is_always_full()) write_live();
    if (!swept_.serial && kernel_.residence == Residence::Shared)
      code_.line("constexpr int step = 0;");
  }

  void write_peeling() {
    const std::string length = spell(swept_.extent());
    const Expr phase = kernel_.peel.value_or(0);
    code_.line("const Index head = {};",
               phase == 0 ? "0"
                          : fmt::format("minimum<Index>(-({}) & {}, {})",
                                        context_.spell(phase, context_.body(), Within::Start),
                                        swept_.vector - 1, length));
    code_.line("const Index vectors = quotient<Index>({} - head, {});", length, swept_.vector);
    code_.line("const Live<Index, {}> edge_live{{{}{} - vectors * {} - Team::lane()}};",
               swept_.threads, swept_.grid == 1 ? "" : "blockIdx.y > 0 ? 0 : ", length,
               swept_.vector);
    const auto lambda = code_.block("const auto edge = [&](Index u)", "};");
    code_.line("const Index nth = Team::lane() + u * {};", swept_.threads);
    code_.line("return nth < head ? nth : nth + vectors * {};", swept_.vector);
  }

  /// Calls `write_tile` for each kind of tile that the thread may meet: full ones need no guards.
  template <class WriteTile>
  void walk_tiles(WriteTile write_tile) {
    const auto scope = code_.block("");
    if (!swept_.serial) {
      write_tile(only_tile());
      return;
    }
    const bool counted = kernel_.residence == Residence::Shared;
    code_.line("Index first = start{};", counted ? ", step = 0" : "");
    {
      const std::string last =
          swept_.unroll > 1 ? fmt::format("first + {}", swept_.tile() - swept_.threads) : "first";
      const std::string stride = swept_.grid.is_constant()
                                     ? spell(swept_.grid * swept_.tile())
                                     : fmt::format("{} * {}", blocks_per_row(), swept_.tile());
      const auto loop = code_.block(fmt::format("{}for (; {} < vectors; first += {}{})",
                                                swept_.unroll > 1 ? "NO_UNROLL " : "", last, stride,
                                                counted ? ", ++step" : ""));
      write_tile(context_.body());
    }
    if (swept_.unroll == 1 || fills_whole_tiles()) return;
    const auto tail = code_.when("first < vectors");
    write_live();
    write_tile(context_.body("live"));
  }

  template <class Keep>
  static std::vector<ValueId> those(std::vector<ValueId> ids, Keep keep) {
    std::erase_if(ids, [&](ValueId id) { return !keep(id); });
    return ids;
  }

  std::vector<ValueId> held_loads() const {
    return those(flow_.loads(), [&](ValueId id) { return is_held(kernel_, flow_, id); });
  }

  /// Loads of one value a row, at addresses known from the start.
  std::vector<ValueId> row_loads() const {
    return those(schedule_.values_of(kernel_, Kind::Load), [&](ValueId id) {
      return !flow_.varies_in_row(id) && schedule_.values[id].operands.empty();
    });
  }

  /// Issues every load that can be under way before the first one is needed.
  void write_first_loads() {
    if (kernel_.flat_tile) write_flat_loads(context_);
    if (kernel_.residence == Residence::Shared)
      walk_tiles([&](const TileSpan& span) { write_stash(context_, span); });
    const std::vector<ValueId> held = held_loads();
    const auto staged = [&](ValueId id) { return context_.shared.loads.contains(id); };
    declare_and_load(context_, those(held, std::not_fn(staged)), only_tile());
    if (kernel_.peel) declare_and_load(context_, flow_.loads(), context_.edge());
    define_row_values(row_loads());
    if (!context_.shared.loads.empty()) code_.line("await_copies();");
    if (kernel_.flat_tile) code_.line("sync_block();");
    declare_and_load(context_, those(held, staged), only_tile());
  }

  std::string row_value_type(ValueId id) const {
    const std::string_view type = name_of(widened(schedule_.values[id].type));
    return context_.rows_per_thread() > 1
               ? fmt::format("Array<{}, {}>", type, context_.rows_per_thread())
               : std::string(type);
  }

  void assign_row_values(const std::vector<ValueId>& ids, const std::string& prefix) {
    if (ids.empty()) return;
    const auto rows = code_.repeat('k', kept_.unroll);
    const auto lanes = code_.repeat('c', kept_.vector);
    for (const ValueId id : ids)
      code_.line("{}{} = {};", prefix, context_.use(id, context_.body()),
                 context_.compute(id, context_.body()));
  }

  /// Defines `roots` and what they need, outside the loops over elements.
  void define_row_values(const std::vector<ValueId>& roots) {
    std::vector<ValueId> arrays;
    for (const ValueId id : schedule_.values.reachable(
             roots, [&](ValueId v) { return defined_.contains(v) || context_.is_inline(v); })) {
      if (context_.is_inline(id) || !defined_.insert(id).second) continue;
      if (flow_.varies_between_rows(id) && context_.rows_per_thread() > 1) {
        code_.line("{} {};", row_value_type(id), context_.variable(id));
        arrays.push_back(id);
      } else {
        code_.line("const {} {} = {};", name_of(widened(schedule_.values[id].type)),
                   context_.variable(id), context_.compute(id, context_.body()));
      }
    }
    assign_row_values(arrays, "");
  }

  void write_sweeps() {
    for (size_t number = 0; number < flow_.sweeps().size(); ++number) write_sweep(number);
    write_flat_stores(context_);
    write_row_stores();
  }

  void write_sweep(size_t number) {
    const Sweep& sweep = flow_.sweeps()[number];
    code_.blank();
    define_row_values(sweep.row_inputs);
    std::string state;
    for (const ValueId id : sweep.reductions) {
      if (schedule_.values[id].level != Level::Row) continue;
      const std::string own = spell_reducer(schedule_, schedule_.values[id]);
      state = state.empty() ? own : fmt::format("Both<{}, {}>", state, own);
    }
    if (!state.empty()) {
      code_.line("using State{} = {};", number, state);
      code_.line("static_assert(sizeof(State{}) <= {});", number, state_bytes(schedule_, sweep));
      code_.line("Array<State{0}, {1}> state{0};", number, context_.rows_per_thread());
    }
    for (const ValueId id : sweep.loads) {
      if (!swept_before_.insert(id).second && kernel_.residence == Residence::Packed)
        code_.line("stay_packed({});", context_.variable(id));
    }
    walk_tiles([&](const TileSpan& span) {
      declare_and_load(context_,
                       those(sweep.loads, [&](ValueId id) { return !is_held(kernel_, flow_, id); }),
                       span);
      write_tile_work(context_, sweep, span);
    });
    if (kernel_.peel) {
      const auto ends = code_.when("edge_live(0)");
      write_tile_work(context_, sweep, context_.edge());
    }
    if (!state.empty()) write_combine(number);
  }

  void write_combine(size_t number) {
    const std::string turn =
        kept_.serial ? fmt::format(" + turn * {}", context_.shared.combine_bytes) : "";
    const std::string operands = fmt::format("state{0}, shared_at<State{0}>({1}{2})", number,
                                             context_.shared.combines[number], turn);
    if (kernel_.combine == GridCombine::Cluster) {
      code_.line("if (!combine_cluster<Team, {}, {}, {}>({})) return;", blocks_per_row(),
                 number == 0, number + 1 < flow_.sweeps().size(), operands);
    } else if (kernel_.combine == GridCombine::LastBlock) {
      module_.include(Extra::LastBlock);
      const i64 bytes =
          kept_.tile() * kept_.vector * state_bytes(schedule_, flow_.sweeps()[number]);
      code_.line("auto* const partials = reinterpret_cast<State{}*>({});", number,
                 module_.reserve(kernel_.split_blocks * bytes));
      code_.line(
          "if (!combine_last_block<Team>({}, partials, reinterpret_cast<u32*>(workspace), {})) "
          "return;",
          operands, blocks_per_row());
    } else {
      code_.line("combine_block<Team>({});", operands);
    }
  }

  void write_row_stores() {
    if (!has_stores(kernel_, Level::Row)) return;
    code_.blank();
    const bool one_of_many = kernel_.combine == GridCombine::None && swept_.grid != 1;
    const auto leader = code_.block(
        fmt::format("if (Team::lane() == 0{})", one_of_many ? " && blockIdx.y == 0" : ""));
    for (const Store& store : kernel_.stores) {
      if (store.level != Level::Row) continue;
      VectorStore vector(context_, store, context_.body());
      define_row_values({vector.value()});
      const auto rows = code_.repeat('k', kept_.unroll);
      {
        const auto lanes = code_.repeat('c', kept_.vector);
        vector.collect();
      }
      vector.write(context_.owns());
    }
  }

  /// The block walks tiles of rows, fetching each while it works on the one before, and keeps its
  /// columns' states until the end.
  void write_row_loop() {
    const auto varies = [&](ValueId id) { return flow_.varies_between_rows(id); };
    const std::vector<ValueId> packs = those(held_loads(), varies);
    const std::vector<ValueId> scalars = those(row_loads(), varies);
    write_extent();
    declare_and_load(context_, those(held_loads(), std::not_fn(varies)), only_tile());
    for (const ValueId id : flow_.reductions(Level::Column)) {
      code_.line("Array<Array<{}, {}>, {}> {};", spell_reducer(schedule_, schedule_.values[id]),
                 swept_.vector, swept_.unroll, context_.variable(id));
    }
    for (const ValueId id : packs)
      code_.line("{} next_{};", packs_type(context_, id, only_tile()), context_.variable(id));
    for (const ValueId id : scalars)
      code_.line("{} next_{};", row_value_type(id), context_.variable(id));
    {
      const auto lambda = code_.block("const auto fetch = [&](Index tile)", "};");
      write_rows();
      write_loads(context_, packs, only_tile(), "next_");
      assign_row_values(scalars, "next_");
    }
    code_.line("fetch(blockIdx.x);");
    {
      const std::string tiles = spell(kept_.tiles());
      const auto loop = code_.block(fmt::format(
          "for (Index tile = blockIdx.x, turn = 0; tile < {}; tile += gridDim.x, turn ^= 1)",
          tiles));
      write_rows();
      for (const auto* ids : {&packs, &scalars}) {
        for (const ValueId id : *ids) code_.line("auto {0} = next_{0};", context_.variable(id));
      }
      defined_.insert(scalars.begin(), scalars.end());
      code_.line("if (tile + gridDim.x < {}) fetch(tile + gridDim.x);", tiles);
      write_sweeps();
    }
    write_column_stores();
  }

  void write_column_stores() {
    const TileSpan span = only_tile();
    const auto vectors = code_.repeat('u', span.unroll);
    const auto live = code_.when(span.guard());
    for (const Store& store : kernel_.stores) {
      if (store.level != Level::Column) continue;
      VectorStore vector(context_, store, span);
      {
        const auto elements = code_.repeat('j', span.vector);
        vector.collect();
      }
      vector.write("");
    }
  }

  KernelContext context_;
  const Schedule& schedule_;
  const Kernel& kernel_;
  const Loop& kept_;
  const Loop& swept_;
  const Dataflow& flow_;
  Module& module_;
  Code& code_;
  std::set<ValueId> defined_;
  std::set<ValueId> swept_before_;
};

}  // namespace

Generated generate(const Schedule& schedule) {
  Module module(schedule);
  for (const Kernel& kernel : schedule.kernels) KernelWriter(schedule, kernel, module).write();
  return std::move(module).finish();
}

}  // namespace redtune
