#include "codegen/tile_work.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "codegen/prelude_names.h"
#include "codegen/shared_work.h"
#include "codegen/tile_access.h"

namespace redtune {
namespace {

using Kind = Value::Kind;

class TileWriter {
 public:
  TileWriter(KernelContext& context, const Sweep& sweep, const TileSpan& span)
      : context_(context),
        code_(context.code),
        values_(context.schedule.values),
        kept_(context.kernel.kept),
        sweep_(sweep),
        span_(span) {
    for (const ValueId id : sweep.reductions) {
      if (values_[id].level == Level::Column) columns_.push_back(id);
      if (values_[id].level != Level::Row) continue;
      rows_.push_back(id);
      for (const ValueId operand : operands_of(id)) {
        if (!is_whole_pack(operand)) collected_.insert(operand);
      }
    }
  }

  void write() {
    const auto rows = code_.repeat('k', kept_.unroll);
    for (const ValueId id : sweep_.gathers) {
      if (context_.is_vector_gather(id, span_)) write_gather(context_, id, span_);
    }
    for (const ValueId id : sweep_.scans) write_scan(id);
    for (const ValueId id : collected_) {
      const std::string tile =
          fmt::format("Array<Array<{}, {}>, {}>", name_of(widened(values_[id].type)), span_.vector,
                      span_.unroll);
      code_.line("{} {};",
                 kept_.vector > 1 ? fmt::format("Array<{}, {}>", tile, kept_.vector) : tile,
                 tile_name(id, false));
    }
    if (!collected_.empty() || !sweep_.stores.empty() || !columns_.empty()) {
      const auto vectors = code_.repeat('u', span_.unroll);
      const auto live = code_.when(computes_past_the_end() ? "" : span_.guard());
      write_groups();
      write_vector();
    }
    // A thread with no element left still has its part to play in a list.
    const auto others = std::ranges::stable_partition(
        rows_, [&](ValueId id) { return values_[id].reducer == Reducer::TopK; });
    take_tiles({rows_.begin(), others.begin()}, "");
    take_tiles(others, span_.guard("0"));
  }

 private:
  /// Computing past the row's end is harmless where all loads are made already, and those past the
  /// end gave zeros. It saves a branch for each vector, and a register for each of a list's
  /// indices.
  bool computes_past_the_end() const {
    const auto needs_guard = [&](ValueId id) {
      const Value& value = values_[id];
      if (value.kind != Kind::Load) return value.kind == Kind::Reduce;
      return value.operands.empty() ? !context_.kernel.ranking
                                    : !context_.is_vector_gather(id, span_);
    };
    return (context_.kernel.ranking || context_.kernel.longest_run) && sweep_.stores.empty() &&
           std::ranges::none_of(sweep_.values, needs_guard);
  }

  void take_tiles(std::span<const ValueId> reductions, const std::string& condition) {
    if (reductions.empty()) return;
    const auto any = code_.when(condition);
    const auto lanes = code_.repeat('c', kept_.vector);
    for (const ValueId id : reductions) {
      take(id, span_.live(), [&](ValueId operand) {
        return collected_.contains(operand) ? tile_name(operand) : context_.packs(operand, span_);
      });
    }
  }

  void write_scan(ValueId id) {
    const ValueId operand = values_[id].operands[0];
    code_.line("Array<Array<Array<{}, {}>, {}>, {}> {};", name_of(values_[id].type), span_.vector,
               span_.unroll, kept_.vector, context_.variable(id));
    {
      const auto vectors = code_.repeat_in_braces('u', span_.unroll);
      const auto live = code_.when(span_.guard());
      const auto rows = code_.repeat('c', kept_.vector);
      const auto elements = code_.repeat('j', span_.vector);
      context_.define({operand}, span_);
      code_.line("{} = {};", context_.scanned(id, span_), context_.use(operand, span_));
    }
    code_.line("{}.run({}, {}, {});", scanner(context_, id), counter("k", kept_.unroll),
               context_.variable(id), span_.live());
  }

  /// A reducer that gets loaded vectors as they are can work on their packed words.
  bool is_whole_pack(ValueId id) const {
    const Value& value = values_[id];
    return kept_.vector == 1 && value.kind == Kind::Load && context_.is_inline(id) &&
           context_.access(value.buffer, value.index[0], span_).positions == span_.vector;
  }

  /// A row's sum of short integers takes them as they were loaded, and widens a whole tile's sum.
  std::vector<ValueId> operands_of(ValueId id) const {
    const Value& reduction = values_[id];
    if (reduction.reducer == Reducer::TopK) return {reduction.operands[0], reduction.operands[1]};
    const Value& term = values_[reduction.operands[0]];
    if (reduction.reducer != Reducer::Sum || reduction.level != Level::Row ||
        term.kind != Kind::Compute || term.op != Op::Cast || term.type != DType::I64)
      return reduction.operands;
    const DType from = values_[term.operands[0]].type;
    const bool is_short = is_exact(from) && size_of(from) < 4;
    return is_short && is_whole_pack(term.operands[0]) ? term.operands : reduction.operands;
  }

  std::string tile_name(ValueId id, bool subscripted = true) const {
    return fmt::format("tile{}{}", std::distance(collected_.begin(), collected_.find(id)),
                       subscripted && kept_.vector > 1 ? "[c]" : "");
  }

  template <class Spell>
  void take(ValueId reduction, const std::string& live, Spell spell) {
    std::vector<std::string> tiles;
    for (const ValueId operand : operands_of(reduction)) tiles.push_back(spell(operand));
    const std::string state = context_.state(reduction);
    if (context_.lowered.compensates(reduction))
      code_.line("take_compensated({0}, carry_{0}, {1}, {2});", state, fmt::join(tiles, ", "),
                 live);
    else
      code_.line("{}.take({}, {});", state, fmt::join(tiles, ", "), live);
  }

  std::string tile_type(ValueId id, i64 vector) const {
    return fmt::format("Array<Array<{}, {}>, 1>", name_of(widened(values_[id].type)), vector);
  }

  i64 group_lanes() const { return ceil_div(context_.kernel.group, span_.vector); }

  void write_groups() {
    for (const ValueId id : sweep_.values) {
      if (values_[id].kind == Kind::Reduce && values_[id].level == Level::Group) write_group(id);
    }
  }

  /// A group spans neighbouring lanes, or else a vector has several, each with its own state.
  void write_group(ValueId id) {
    const Value& group = values_[id];
    const i64 count = context_.kernel.groups_in_vector();
    const i64 size = span_.vector / count;
    const auto for_each = [&](const std::string& type) {
      return count > 1 ? fmt::format("Array<{}, {}>", type, count) : type;
    };
    const auto name = [&](ValueId operand) {
      return fmt::format("of_{}_{}", context_.variable(id),
                         std::ranges::find(group.operands, operand) - group.operands.begin());
    };
    const auto tile = [&](ValueId operand) {
      return name(operand) + (count > 1 ? fmt::format("[j / {}]", size) : "");
    };
    const std::set<ValueId> operands(group.operands.begin(), group.operands.end());
    for (const ValueId operand : operands)
      code_.line("{} {};", for_each(tile_type(operand, size)), name(operand));
    {
      const auto elements = code_.repeat_in_braces('j', span_.vector);
      context_.define(group.operands, span_);
      for (const ValueId operand : operands)
        code_.line("{}[0][{}] = {};", tile(operand),
                   count > 1 ? fmt::format("j % {}", size) : counter("j", size),
                   context_.use(operand, span_));
    }
    code_.line("{} {};", for_each(spell_reducer(context_.schedule, group)), context_.variable(id));
    const auto groups = count > 1
                            ? code_.block(fmt::format("UNROLL for (Index j = 0; j < {}; j += {})",
                                                      span_.vector, size))
                            : code_.when("");
    take(id, "all_live", tile);
    code_.line("{}.across(Lanes<{}>::alone());", context_.state(id), group_lanes());
  }

  void write_vector() {
    std::vector<VectorStore> stores;
    std::vector<ValueId> roots(collected_.begin(), collected_.end());
    std::map<BufferId, i64> parts;
    for (const Store& store : sweep_.stores)
      roots.push_back(stores.emplace_back(context_, store, span_, parts[store.buffer]++).value());
    for (const ValueId id : columns_)
      roots.insert(roots.end(), values_[id].operands.begin(), values_[id].operands.end());
    {
      const auto rows = code_.repeat('c', kept_.vector);
      const auto elements = code_.repeat('j', span_.vector);
      context_.define(roots, span_);
      for (const ValueId id : collected_) {
        code_.line("{}[{}][{}] = {};", tile_name(id), counter("u", span_.unroll),
                   counter("j", span_.vector), context_.use(id, span_));
      }
      for (VectorStore& store : stores) store.collect();
      const auto owned = code_.when(columns_.empty() ? "" : context_.owns());
      for (const ValueId id : columns_) {
        take(id, "all_live", [&](ValueId operand) {
          return fmt::format("{}{{{}}}", tile_type(operand, 1), context_.use(operand, span_));
        });
      }
    }
    std::vector<ValueId> places;
    for (const Store& store : sweep_.stores)
      std::ranges::copy(mentioned_in(store.index), std::back_inserter(places));
    const auto scope = code_.braces(!places.empty());
    context_.define(places, span_);
    for (size_t i = 0; i < stores.size(); ++i) {
      const bool leader_only = sweep_.stores[i].level == Level::Group && group_lanes() > 1;
      stores[i].write(
          both(context_.owns(),
               leader_only ? fmt::format("Team::lane() % {} == 0", group_lanes()) : ""));
    }
  }

  KernelContext& context_;
  Code& code_;
  const Interned<Value>& values_;
  const Loop& kept_;
  const Sweep& sweep_;
  const TileSpan& span_;
  std::vector<ValueId> rows_;
  std::vector<ValueId> columns_;
  /// Operands of row reductions that are collected into a tile first.
  std::set<ValueId> collected_;
};

}  // namespace

void write_tile_work(KernelContext& context, const Sweep& sweep, const TileSpan& span) {
  TileWriter(context, sweep, span).write();
}

}  // namespace redtune
