#include "ir/schedule/loop_nest.h"

#include <fmt/format.h>

#include <array>

#include "ir/schedule/step_text.h"

namespace redtune {
namespace {

using Kind = Value::Kind;

/// Prints one kernel. Axes are named by position (s0, s1 kept; r0, r1 swept), and values that are
/// used more than once by first appearance, so that equal kernels print alike.
class KernelPrinter {
 public:
  KernelPrinter(const Schedule& schedule, const Kernel& kernel)
      : schedule_(schedule), kernel_(kernel), flow_(schedule, kernel) {
    for (const ValueId id : schedule.values_of(kernel)) {
      for (const ValueId operand : schedule.values[id].operands) ++users_[operand];
    }
    for (const Store& store : kernel.stores) ++users_[store.value];
  }

  std::string print() {
    text_ = fmt::format("kernel {}{}\n", kernel_.name, notes());
    open(kernel_.kept, 's');
    for (const Sweep& sweep : flow_.sweeps()) {
      for (const ValueId id : sweep.row_inputs) spell(id);
      const auto outer_names = names_;
      open(kernel_.swept, 'r');
      for (const ValueId id : sweep.reductions) spell(id);
      for (const Store& store : sweep.stores) print(store);
      --depth_;
      std::erase_if(names_, [&](const auto& named) {
        return !outer_names.contains(named.first) &&
               schedule_.values[named.first].kind != Kind::Reduce;
      });
    }
    for (const Store& store : kernel_.stores) {
      if (!is_in_sweep(store.level)) print(store);
    }
    return text_;
  }

 private:
  std::string notes() const {
    const std::string_view across = name_of(kernel_.combine);
    const auto* held = std::get_if<registers::Held>(&kernel_.registers);
    std::vector<std::string> notes = {
        kernel_.kept_fastest() ? "kept axis fastest" : "",
        kernel_.is_peeled() ? "peeled" : "",
        kernel_.staging == Staging::FlatTile ? "flat tile" : "",
        across.empty() ? "" : fmt::format("combine by {}", across),
        kernel_.staging == Staging::Stash ? "row in shared memory" : "",
        held == nullptr ? ""
                        : fmt::format("row {} in registers", held->widened ? "widened" : "packed"),
        holds<registers::Tiered>(kernel_.registers) ? "row in tiers" : "",
        kernel_.staging == Staging::CrossTile ? "crossed tile" : "",
        kernel_.masked_loads == MaskedLoads::Skipped ? "masked loads skipped" : "",
        kernel_.ahead ? fmt::format("reads {} blocks ahead", kernel_.ahead->blocks) : "",
        kernel_.lanes == Lanes::AcrossOwnRows ? "rows within warps" : "",
        holds<scans::LookBack>(kernel_.scans) ? "looks back" : "",
        kernel_.longest_run ? "rows are runs" : "",
        kernel_.order ? fmt::format("in {} chains", kernel_.order->chains) : "",
        holds<sharing::Dealt>(kernel_.sharing) ? "in the previous kernel's launch" : "",
        kernel_.follows() ? "in the previous kernel's blocks" : "",
        held != nullptr && held->load_early ? "all loads first" : "",
        kernel_.folding == Folding::Compensated ? "compensated" : ""};
    std::erase(notes, "");
    return notes.empty() ? "" : fmt::format(" ({})", fmt::join(notes, ", "));
  }

  void line(std::string_view text) { text_ += fmt::format("{:{}}{}\n", "", 2 * depth_, text); }

  void open(const Loop& loop, char letter) {
    std::vector<std::string> axes;
    for (const Axis& axis : loop.axes)
      axes.push_back(fmt::format("{}{} < {}", letter, axes.size(), spell(axis.extent)));
    std::vector<std::string> factors;
    const std::array<std::pair<const char*, Expr>, 4> split = {{{"grid", loop.grid},
                                                                {"unroll", loop.unroll},
                                                                {"thread", loop.threads},
                                                                {"vector", loop.vector}}};
    for (const auto& [name, factor] : split) {
      if (factor != 1) factors.push_back(fmt::format("{} {}", name, spell(factor)));
    }
    if (loop.serial && !factors.empty())
      factors.insert(factors.begin(), "serial " + spell(ceil_div(loop.tiles(), loop.grid)));
    line((axes.empty() ? "once" : fmt::format("for {}", fmt::join(axes, ", "))) +
         (factors.empty() ? "" : fmt::format(" as {}", fmt::join(factors, " x "))));
    ++depth_;
  }

  void print(const Store& store) {
    const char* where = store.level == Level::Column  ? "each column: "
                        : store.level == Level::Group ? "each group: "
                        : store.level == Level::Rank  ? "each rank: "
                                                      : "";
    const std::string value = spell(store.value);
    const std::string condition = store.only_if ? " if " + spell(*store.only_if) : "";
    line(fmt::format("{}{} = {}{}", where, spell(store.buffer, store.index), value, condition));
  }

  std::string spell(const Expr& e) {
    return to_string(e, [&](const Atom& atom) -> std::optional<std::string> {
      if (atom.kind == Atom::Kind::Dim) return schedule_.signature->dims[atom.id].name;
      if (atom.kind == Atom::Kind::Data) return operand(atom.id);
      if (atom.kind != Atom::Kind::Axis) return std::nullopt;
      for (const auto& [loop, letter] :
           {std::pair(&kernel_.kept, 's'), std::pair(&kernel_.swept, 'r')}) {
        const auto found = std::ranges::find(loop->axes, atom.id, &Axis::id);
        if (found != loop->axes.end())
          return fmt::format("{}{}", letter, found - loop->axes.begin());
      }
      return kernel_.ranking && atom.id == kernel_.ranking->rank.id ? "rank" : "part";
    });
  }

  std::string spell(BufferId buffer, const Shape& index) {
    std::vector<std::string> parts;
    for (const Expr& e : index) parts.push_back(spell(e));
    return fmt::format("{}[{}]", schedule_.buffers[buffer].name, fmt::join(parts, ", "));
  }

  std::string operand(ValueId id) {
    const std::string text = spell(id);
    const Value& value = schedule_.values[id];
    const bool compound =
        value.kind == Kind::Index || (value.kind == Kind::Compute && !symbol_of(value.op).empty());
    return compound && text.find(' ') != std::string::npos ? "(" + text + ")" : text;
  }

  std::string call(std::string_view function, const Value& value) {
    std::vector<std::string> operands;
    for (const ValueId id : value.operands) operands.push_back(spell(id));
    return fmt::format("{}({})", function, fmt::join(operands, ", "));
  }

  std::string formula(const Value& value) {
    switch (value.kind) {
      case Kind::Constant:
        if (is_complex(value.type))
          return fmt::format("({}{:+}j)", value.literal.re, value.literal.im);
        return is_exact(value.type) ? fmt::to_string(value.literal.whole)
                                    : fmt::to_string(value.literal.re);
      case Kind::Index: return spell(value.index[0]);
      case Kind::Load: return spell(value.buffer, value.index);
      case Kind::Field: {
        const bool tuple = field_count(schedule_.values[value.operands[0]].reducer) > 1;
        return spell(value.operands[0]) + (tuple ? fmt::format(".{}", value.field) : "");
      }
      case Kind::Ranked: {
        const std::string list = spell(value.operands[0]);
        return fmt::format("{}[{}].{}", list, spell(value.index[0]), value.field);
      }
      case Kind::Reduce: {
        const std::string over = value.level == Level::Group
                                     ? fmt::format(" over groups of {}", kernel_.group)
                                 : value.level == Level::Column  ? " over rows"
                                 : value.level == Level::Element ? " so far"
                                                                 : "";
        return call(name_of(value.reducer), value) + over;
      }
      case Kind::Compute: break;
    }
    if (symbol_of(value.op).empty())
      return call(value.op == Op::Cast ? name_of(value.type) : name_of(value.op), value);
    const std::string left = operand(value.operands[0]);
    return fmt::format("{} {} {}", left, symbol_of(value.op), operand(value.operands[1]));
  }

  std::string spell(ValueId id) {
    if (const auto found = names_.find(id); found != names_.end()) return found->second;
    const Value& value = schedule_.values[id];
    std::string text = formula(value);
    const bool is_plain = value.operands.empty() || value.kind == Kind::Field;
    if (value.kind != Kind::Reduce && (is_plain || users_[id] < 2)) return text;
    const std::string name = fmt::format("v{}", name_count_++);
    line(fmt::format("{} {} {}", name, value.kind == Kind::Reduce ? "<-" : "=", text));
    return names_[id] = name;
  }

  const Schedule& schedule_;
  const Kernel& kernel_;
  Dataflow flow_;
  std::map<ValueId, int> users_;
  std::map<ValueId, std::string> names_;
  int name_count_ = 0;
  int depth_ = 1;
  std::string text_;
};

}  // namespace

std::string print_loop_nest(const Schedule& schedule, const Kernel& kernel) {
  return KernelPrinter(schedule, kernel).print();
}

std::string print_loop_nest(const Schedule& schedule) {
  std::string text;
  for (const Kernel& kernel : schedule.kernels) text += print_loop_nest(schedule, kernel);
  return text;
}

}  // namespace redtune
