#include "codegen/kernel_context.h"

#include <algorithm>

#include "codegen/prelude_names.h"
#include "ir/schedule/chains.h"
#include "support/error.h"

namespace redtune {
namespace {

using Kind = Value::Kind;

/// `outer * inner_count + inner`, without the parts that are always 0.
std::string flat_counter(const char* outer, i64 outer_count, const char* inner, i64 inner_count) {
  if (outer_count == 1) return counter(inner, inner_count);
  return inner_count == 1 ? outer : fmt::format("{} * {} + {}", outer, inner_count, inner);
}

}  // namespace

KernelContext::KernelContext(const Schedule& whole, const Kernel& one, Module& shared_by_all,
                             Company company)
    : schedule(whole),
      kernel(one),
      lowered(lower_kernel(whole, one)),
      flow(lowered.flow),
      shared(shared_layout(lowered)),
      module(shared_by_all),
      code(company == Company::None ? 1 : 2),
      numbered(company == Company::Dealt || holds<scans::LookBack>(one.scans)),
      block_x(numbered ? "block_x" : "blockIdx.x"),
      block_y(numbered ? "block_y" : "blockIdx.y") {
  for (const ValueId id : schedule.values_of(kernel)) {
    const Value& value = schedule.values[id];
    if (value.kind != Kind::Constant && value.kind != Kind::Field)
      numbers_.emplace(id, numbers_.size());
    if (is_complex(value.type)) module.include(Extra::Complex);
    if (value.kind == Kind::Reduce && field_count(value.reducer) > 1) module.include(Extra::Tuples);
  }
  for (const SweepStep* sweep : lowered.all<SweepStep>())
    vector_gathers_.insert(sweep->vector_gathers.begin(), sweep->vector_gathers.end());
  if (kernel.folding == Folding::Compensated) {
    module.include(Extra::Tuples);
    module.include(Extra::Compensation);
  }
}

std::string KernelContext::blocks_per_row() {
  const Expr& blocks = kernel.swept.grid;
  if (blocks.is_constant()) return module.spell(blocks);
  return numbered ? "Index(" + module.spell(blocks) + ")" : "Index(gridDim.y)";
}

TileSpan KernelContext::edge() const {
  if (kernel.order)
    return {TileSpan::Kind::RowEnds, 2 * ceil_div(kernel.swept.vector, kernel.swept.threads)};
  const i64 ends = kernel.phase() == 0 ? 1 : 2;
  return {TileSpan::Kind::RowEnds,
          ceil_div(ends * (kernel.swept.vector - 1), kernel.swept.threads)};
}

Access KernelContext::access(BufferId buffer, const Expr& offset, const TileSpan& span) const {
  if (!span.is_edge()) return access_of(schedule, kernel, buffer, offset);
  Kernel singly = kernel;
  singly.swept.vector = 1;
  singly.tail = tail::None{};
  return access_of(schedule, singly, buffer, offset);
}

Expr KernelContext::named(const std::string& name, const Expr& extent) {
  const auto number = std::ranges::find(names_, name) - names_.begin();
  if (number == std::ssize(names_)) names_.push_back(name);
  return Expr::axis(schedule.axis_count + static_cast<int>(number), extent);
}

void KernelContext::bind(const Loop& loop, const Expr& vector_number, const Expr& element,
                         std::map<int, Expr>& axes) const {
  if (loop.axes.empty()) return;
  Shape extents = loop.extents();
  extents.back() = floor_div(extents.back(), loop.vector);
  Shape index = extents.size() == 1 ? Shape{vector_number} : unflatten(vector_number, extents);
  index.back() = index.back() * loop.vector + element;
  for (size_t i = 0; i < index.size(); ++i) axes[loop.axes[i].id] = index[i];
}

std::string KernelContext::spell(const Expr& e, const TileSpan& span, Within within,
                                 const Expr& row) {
  const Loop& swept = kernel.swept;
  const bool each = within == Within::Element;
  std::map<int, Expr> axes;
  bind(kernel.kept, row, each ? named("c", kernel.kept.vector) : 0, axes);
  if (span.is_edge()) {
    axes[swept.axes[0].id] =
        named(fmt::format("edge({})", counter("u", span.unroll)), swept.extent());
  } else {
    const Expr head = kernel.phase() == 0 ? 0 : named("head", swept.vector);
    bind(swept, named("first", swept.vectors()) + vectors_to(kernel, named("u", span.unroll)),
         head + (each ? named("j", span.vector) : 0), axes);
  }
  if (const std::optional<Axis> part = kernel.part()) axes[part->id] = named("part", part->extent);
  if (kernel.ranking) axes[kernel.ranking->rank.id] = named("rank", kernel.ranking->ranks());
  return spell(e, span, axes);
}

std::string KernelContext::spell_at(const Expr& e, const std::string& row,
                                    const std::string& position) {
  std::map<int, Expr> axes;
  bind(Loop{kernel.kept.axes}, named(row, kernel.kept.extent()), 0, axes);
  bind(Loop{kernel.swept.axes}, named(position, kernel.swept.extent()), 0, axes);
  return spell(e, body(), axes);
}

std::string KernelContext::spell(const Expr& e, const TileSpan& span,
                                 const std::map<int, Expr>& axes) {
  const Expr placed = substitute(e, [&](const Atom& atom) {
    return atom.kind == Atom::Kind::Axis ? std::optional(axes.at(atom.id)) : std::nullopt;
  });
  return module.spell(placed, [&](const Atom& atom) {
    return atom.kind == Atom::Kind::Data ? "Index(" + use(atom.id, span) + ")"
                                         : names_.at(atom.id - schedule.axis_count);
  });
}

std::string KernelContext::spell(const Expr& e, const TileSpan& span, Within within) {
  return spell(e, span, within, named(per_row("row"), kernel.kept.vectors()));
}

std::string KernelContext::spell_in_tile(const Expr& e, const TileSpan& span, Within within) {
  return spell(e, span, within,
               named("k", kernel.kept.unroll) * kernel.kept.threads +
                   named("Team::row()", kernel.kept.threads));
}

std::string KernelContext::own_row() const {
  return flat_counter("k", kernel.kept.unroll, "c", kernel.kept.vector);
}

std::string KernelContext::element(const Access& access) {
  if (access.repeats > 1) return fmt::format("j / {}", access.repeats);
  return access.rows_inner ? flat_counter("j", access.positions, "c", access.rows)
                           : flat_counter("c", access.rows, "j", access.positions);
}

std::string KernelContext::packs(ValueId load, const TileSpan& span, bool subscripted) const {
  const std::string name = (span.is_edge() ? "edge_" : "") + variable(load);
  return subscripted && flow.varies_between_rows(load) ? per_row(name) : name;
}

std::string KernelContext::state(ValueId reduction) const {
  const Level level = schedule.values[reduction].level;
  if (level == Level::Group && kernel.groups_in_vector() > 1)
    return fmt::format("{}[j / {}]", variable(reduction), kernel.group);
  if (level == Level::Group || schedule.values[reduction].reducer == Reducer::TopK)
    return variable(reduction);
  if (level == Level::Column)
    return fmt::format("{}[{}][{}]", variable(reduction), counter("u", kernel.swept.unroll),
                       counter("j", kernel.swept.vector));
  for (const SweepStep* sweep : lowered.all<SweepStep>()) {
    const std::vector<ValueId>& rows = sweep->row_reductions;
    const auto found = std::ranges::find(rows, reduction);
    if (found == rows.end()) continue;
    std::string path = fmt::format("state{}[{}]", sweep->number, own_row());
    for (auto later = found + 1; later != rows.end(); ++later) path += ".first";
    return found == rows.begin() ? path : path + ".second";
  }
  throw InternalError("a reduction is in no sweep");
}

std::string KernelContext::scanned(ValueId scan, const TileSpan& span) const {
  return fmt::format("{}[{}][{}][{}]", variable(scan), counter("c", kernel.kept.vector),
                     counter("u", span.unroll), counter("j", span.vector));
}

bool KernelContext::is_inline(ValueId id) const {
  const Value& value = schedule.values[id];
  if (value.kind == Kind::Load) return flow.varies_in_row(id) && value.operands.empty();
  return value.kind != Kind::Index && value.kind != Kind::Compute && value.kind != Kind::Ranked;
}

std::string KernelContext::use(ValueId id, const TileSpan& span) {
  const Value& value = schedule.values[id];
  if (is_vector_gather(id, span))
    return fmt::format("{}[{}][{}]", variable(id), counter("u", span.unroll),
                       element(access(value.buffer, value.index[0], span)));
  if (!is_inline(id)) {
    const bool array =
        !flow.varies_in_row(id) && flow.varies_between_rows(id) && rows_per_thread() > 1;
    return array ? fmt::format("{}[{}]", variable(id), own_row()) : variable(id);
  }
  if (value.kind == Kind::Constant) return spell_constant(value);
  if (value.kind == Kind::Field) {
    if (schedule.values[value.operands[0]].level == Level::Element)
      return scanned(value.operands[0], span);
    return fmt::format("{}.{}", state(value.operands[0]),
                       traits_of(schedule.values[value.operands[0]].reducer).fields[value.field]);
  }
  return fmt::format("{}[{}][{}]", packs(id, span), counter("u", span.unroll),
                     element(access(value.buffer, value.index[0], span)));
}

void KernelContext::define(const std::vector<ValueId>& roots, const TileSpan& span) {
  const auto known = [&](ValueId id) {
    return !flow.varies_in_row(id) || schedule.values[id].kind == Kind::Field ||
           is_vector_gather(id, span);
  };
  for (const ValueId id : schedule.values.reachable(roots, known)) {
    if (known(id) || is_inline(id)) continue;
    code.line("const {} {} = {};", name_of(widened(schedule.values[id].type)), variable(id),
              compute(id, span));
  }
}

std::string KernelContext::guard_of(const Value& load) {
  const Argument* argument = schedule.argument(load.buffer);
  // Gathers and zero strides give addresses that no loop bound keeps out of an empty tensor or
  // slice.
  std::set<Expr> sizes;
  if (!load.operands.empty() ||
      (argument != nullptr && std::ranges::count(argument->strides, Expr(0)) > 0))
    sizes.insert(schedule.buffers[load.buffer].elements);
  for_each_atom(load.index[0], [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::Data && !exact_div(schedule.buffers[load.buffer].elements, atom.a))
      sizes.insert(atom.a);
  });
  std::string exists;
  for (const Expr& size : sizes) {
    if (schedule.domain.lowest(size) <= 0) exists = both(exists, module.spell(size) + " > 0");
  }
  return exists;
}

std::string KernelContext::load_directly(const Value& load, const TileSpan& span) {
  const Argument* argument = schedule.argument(load.buffer);
  if (argument != nullptr && argument->by_value)
    return fmt::format("widen({})", module.name_of(load.buffer));
  const std::string text =
      fmt::format("load_one(&{}[{}])", module.name_of(load.buffer), spell(load.index[0], span));
  const std::string exists = guard_of(load);
  return exists.empty() ? text : fmt::format("{} ? {} : {}(0)", exists, text, name_of(load.type));
}

bool KernelContext::is_vector_gather(ValueId id, const TileSpan& span) const {
  return !span.is_edge() && vector_gathers_.contains(id);
}

std::string KernelContext::compute(ValueId id, const TileSpan& span) {
  const Value& value = schedule.values[id];
  if (value.kind == Kind::Index) return spell(value.index[0], span);
  if (value.kind == Kind::Load) return load_directly(value, span);
  if (value.kind == Kind::Ranked) {
    return fmt::format("{}.list[{}].{}", variable(value.operands[0]), spell(value.index[0], span),
                       traits_of(Reducer::TopK).fields[value.field]);
  }
  std::vector<std::string> operands;
  for (const ValueId operand : value.operands) operands.push_back(use(operand, span));
  return spell_operation(value, operands);
}

}  // namespace redtune
