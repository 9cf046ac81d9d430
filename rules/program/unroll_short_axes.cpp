// Small stages, such as the distances under an argmin or the rounds of Sinkhorn's method, stay in
// registers once each of their elements is a scalar of its own.
#include <algorithm>
#include <ranges>
#include <set>

#include "rules/program/merge_reductions.h"
#include "rules/program/short_reducers.h"
#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

constexpr i64 kLongestUnrolled = 32;
/// Beyond these the kernels spill, and take seconds to compile.
constexpr size_t kMostShortStages = 64;
constexpr int kMostNewValues = 4000;

bool is_short(const Expr& extent) {
  return extent.is_constant() && Range{1, kLongestUnrolled}.contains(extent.constant_term());
}

class Unroller {
 public:
  explicit Unroller(Schedule schedule)
      : schedule_(std::move(schedule)), most_values_(schedule_.values.size() + kMostNewValues) {
    for (const Kernel& kernel : schedule_.kernels) {
      if (!schedule_.values_of(kernel, Value::Kind::Reduce).empty() && kernel.has_plain_sweeps() &&
          is_short(kernel.swept.extent()))
        stages_.emplace(kernel.stores[0].buffer, kernel);
    }
  }

  /// Nothing if there are no short reductions, or the code would be too long.
  std::optional<Schedule> run() && {
    if (stages_.empty() || stages_.size() > kMostShortStages) return std::nullopt;
    std::erase_if(schedule_.kernels,
                  [&](const Kernel& kernel) { return stages_.contains(kernel.stores[0].buffer); });
    for (Kernel& kernel : schedule_.kernels) {
      Store& store = kernel.stores[0];
      const Loop block = shared_block(kernel);
      store.value =
          block.axes.empty() ? rewriter({}).value(store.value) : by_cases(store.value, block);
    }
    if (is_too_long()) return std::nullopt;
    drop_unread_kernels(schedule_);  // The argmax of one element no longer reads it.
    return std::move(schedule_);
  }

 private:
  bool is_too_long() const { return schedule_.values.size() > most_values_; }

  Rewriter rewriter(std::map<int, Expr> axes) {
    return {schedule_, std::move(axes), [this](const Value& value) { return expand(value); }};
  }

  std::optional<ValueId> expand(const Value& load) {
    if (load.kind != Value::Kind::Load || !stages_.contains(load.buffer) || is_too_long())
      return std::nullopt;
    const std::pair key(load.buffer, load.index);
    if (const auto found = expanded_.find(key); found != expanded_.end()) return found->second;

    const Kernel& stage = stages_.at(load.buffer);
    const std::map<int, Expr> row = axes_at(stage.stores[0], load.index);
    std::map<ValueId, ValueId> fields;
    for (const ValueId id : schedule_.values_of(stage, Value::Kind::Reduce)) {
      const std::vector<ValueId> state = unroll(schedule_.values[id], stage.swept, row);
      for (int i = 0; i < std::ssize(state); ++i) fields[schedule_.field(id, i)] = state[i];
    }
    Rewriter epilogue = rewriter(row);
    for (const auto& [field, value] : fields) epilogue.replace(field, value);
    return expanded_[key] = epilogue.value(stage.stores[0].value);
  }

  std::vector<ValueId> unroll(const Value& reduction, const Loop& swept,
                              const std::map<int, Expr>& row) {
    std::vector<ValueId> elements;
    std::vector<ValueId> positions;
    for (i64 flat = 0; flat < swept.extent().constant_term(); ++flat) {
      std::map<int, Expr> axes = axes_at_position(swept, flat);
      axes.insert(row.begin(), row.end());
      Rewriter at = rewriter(std::move(axes));
      elements.push_back(at.value(reduction.operands[0]));
      if (is_arg(reduction.reducer)) positions.push_back(at.value(reduction.operands[1]));
    }
    return write_out(schedule_, reduction.reducer, elements, positions);
  }

  /// The short innermost axes of a pointwise kernel, if their elements share results of the stages.
  Loop shared_block(const Kernel& kernel) const {
    Loop block;
    if (!schedule_.values_of(kernel, Value::Kind::Reduce).empty()) return block;
    for (size_t i = kernel.kept.axes.size();
         i-- > 1 && is_short(block.extent() * kernel.kept.axes[i].extent);)
      block.axes.insert(block.axes.begin(), kernel.kept.axes[i]);
    const auto is_shared = [&](ValueId id) {
      const Value& load = schedule_.values[id];
      return stages_.contains(load.buffer) &&
             std::ranges::any_of(block.axes, [&](const Axis& axis) {
               return std::ranges::none_of(load.index,
                                           [&](const Expr& e) { return uses_axis(e, axis.id); });
             });
    };
    return std::ranges::any_of(schedule_.values_of(kernel, Value::Kind::Load), is_shared) ? block
                                                                                          : Loop{};
  }

  /// Computes the whole block once, and picks each element by its position. The choice costs
  /// nothing where one thread takes the block, since its loops are unrolled.
  ValueId by_cases(ValueId value, const Loop& block) {
    const ValueId position = schedule_.index(DType::I32, position_in(block));
    ValueId chosen = 0;
    for (i64 flat = 0; flat < block.extent().constant_term(); ++flat) {
      const ValueId element = rewriter(axes_at_position(block, flat)).value(value);
      const ValueId here = schedule_.compute(Op::Equal, DType::Bool,
                                             {position, schedule_.constant(DType::I32, flat)});
      chosen = flat == 0 ? element
                         : schedule_.compute(Op::Where, widened(schedule_.values[element].type),
                                             {here, element, chosen});
    }
    return chosen;
  }

  Schedule schedule_;
  int most_values_;
  std::map<BufferId, Kernel> stages_;  ///< The short reductions, by the buffers that they fill.
  std::map<std::pair<BufferId, Shape>, ValueId> expanded_;
};

/// Its kernels, and then the temporaries that they pass on. Kernels without any can share a launch.
std::pair<size_t, size_t> stages_left(const Schedule& schedule) {
  const Schedule merged = fully_merged(schedule);
  size_t temporaries = 0;
  for (const Kernel& kernel : merged.kernels) {
    temporaries += std::ranges::count_if(kernel.stores, [&](const Store& store) {
      return merged.argument(store.buffer) == nullptr;
    });
  }
  return {merged.kernels.size(), temporaries};
}

}  // namespace

void unroll_short_axes(Schedule& schedule, Chooser& choose) {
  std::optional<Schedule> unrolled = Unroller(schedule).run();
  const char* objection = !unrolled ? "no reductions are short and few enough"
                          : stages_left(*unrolled) >= stages_left(schedule)
                              ? "it saves no kernel and no temporary"
                              : "";
  if (choose.new_flag("unroll_short", objection)) schedule = *std::move(unrolled);
}

}  // namespace redtune
