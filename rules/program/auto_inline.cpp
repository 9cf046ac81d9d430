#include <algorithm>
#include <set>

#include "rules/program/merge_reductions.h"
#include "rules/program/shared_values.h"
#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

// Inlining recomputes a value wherever it is read. These limits make a long program store a value
// now and then, so that its code, and the time to schedule it, grow only with its length.
constexpr size_t kMostInlined = 400;       // Stages in one kernel, counted once for each index.
constexpr size_t kMostIndices = 32;        // At which one kernel computes one stage.
constexpr size_t kMostReducedInputs = 16;  // Results of reductions that one kernel reads.

constexpr int kLargestIndex = 200;

/// The factors that a plain index may have. They are those of the job's middle shape, so that every
/// bucket gets the same kernels.
Range plain_factors(const Schedule& schedule) {
  std::vector<Range> middle;
  for (const i64 value : schedule.signature->middle()) middle.push_back({value, value});
  i64 most = 1 << 16;
  for (const Buffer& buffer : schedule.buffers)
    most = std::max(most, bounds(buffer.elements, middle).high);
  return {-most, most};
}

/// Each reshape of a transpose doubles an index and multiplies its factors. Once they outgrow
/// every tensor, a temporary starts afresh.
bool is_tangled(const Shape& index, Range factors) {
  return std::ranges::any_of(index, [&](const Expr& e) {
    return e.size() > kLargestIndex || !std::ranges::all_of(e.terms(), [&](const Term& term) {
             return factors.contains(term.coefficient);
           });
  });
}

/// A search is a chain of loads that each wait for the last, which no reader should repeat.
bool searches(const Schedule& schedule, const Kernel& kernel) {
  constexpr std::ptrdiff_t kShortestChain = 3;
  const std::vector<ValueId> loads = schedule.values_of(kernel, Value::Kind::Load);
  const auto is_load = [&](ValueId id) { return schedule.values[id].kind == Value::Kind::Load; };
  return !loads.empty() && std::ranges::count_if(schedule.values.reachable({loads.back()}),
                                                 is_load) >= kShortestChain;
}

/// The lowered kernel that fills one buffer.
struct Stage {
  const Store* store = nullptr;
  std::vector<ValueId> loads;
  bool reduces = false;
  int readers = 0;
  bool stays = false;  ///< It is worth storing, or past a limit for one reader, so all load it.
};

class Inliner {
 public:
  Inliner(Schedule& schedule, const std::set<BufferId>& stored)
      : schedule_(schedule), factors_(plain_factors(schedule)) {
    for (const Kernel& kernel : schedule.kernels) {
      const Stage stage{kernel.stores.data(), schedule.values_of(kernel, Value::Kind::Load),
                        !schedule.values_of(kernel, Value::Kind::Reduce).empty(), 0,
                        stored.contains(kernel.stores[0].buffer) || searches(schedule, kernel)};
      for (const ValueId id : stage.loads) {
        const auto source = stages_.find(schedule.values[id].buffer);
        if (source != stages_.end()) ++source->second.readers;
      }
      stages_[stage.store->buffer] = stage;
    }
  }

  /// Kernels must come here from the last to the first.
  void inline_into(Kernel& kernel) {
    find_cuts(stages_.at(kernel.stores[0].buffer));
    expanded_.clear();
    kernel.stores = rewriter({}).stores(kernel.stores);
  }

 private:
  /// The indices at which each buffer is read, the latest buffer first.
  using Reads = std::map<BufferId, std::set<Shape>, std::greater<>>;

  void add_reads(const Stage& stage, const std::map<int, Expr>& axes, Reads& reads) {
    const int gathered = gathers_++;  // Stands for an index that is computed from data.
    for (const ValueId id : stage.loads) {
      const Value& load = schedule_.values[id];
      if (!stages_.contains(load.buffer)) continue;
      Shape index = load.index;
      for (Expr& e : index) {
        e = substitute(e, [&](const Atom& atom) -> std::optional<Expr> {
          if (atom.kind == Atom::Kind::Data) return Expr::data(gathered, atom.a);
          const auto axis = atom.kind == Atom::Kind::Axis ? axes.find(atom.id) : axes.end();
          return axis != axes.end() ? std::optional(axis->second) : std::nullopt;
        });
      }
      if (!is_tangled(index, factors_)) reads[load.buffer].insert(std::move(index));
    }
  }

  /// Walks back from `root` as inlining will, and marks the stages at which it must end.
  void find_cuts(const Stage& root) {
    Reads reads;
    add_reads(root, {}, reads);
    size_t inlined = 0;
    size_t reduced = 0;
    while (!reads.empty()) {
      const auto read = reads.extract(reads.begin());
      Stage& stage = stages_.at(read.key());
      reduced += stage.reduces ? 1 : 0;
      if (stage.reduces || stage.stays) continue;
      // A view is a poor thing to store, since it may be a broadcast.
      const bool is_view = schedule_.values[stage.store->value].kind == Value::Kind::Load;
      inlined += read.mapped().size();
      stage.stays = is_view ? inlined > 2 * kMostInlined
                            : inlined > kMostInlined || read.mapped().size() > kMostIndices ||
                                  (reduced >= kMostReducedInputs && stage.readers > 1);
      if (stage.stays) continue;
      for (const Shape& index : read.mapped())
        add_reads(stage, axes_at(*stage.store, index), reads);
    }
  }

  Rewriter rewriter(std::map<int, Expr> axes) {
    return {schedule_, std::move(axes), [this](const Value& value) { return expand(value); }};
  }

  std::optional<ValueId> expand(const Value& load) {
    const auto stage = load.kind == Value::Kind::Load ? stages_.find(load.buffer) : stages_.end();
    if (stage == stages_.end() || stage->second.reduces || stage->second.stays ||
        is_tangled(load.index, factors_))
      return std::nullopt;
    const std::pair key(load.buffer, load.index);
    if (const auto found = expanded_.find(key); found != expanded_.end()) return found->second;
    const Store& store = *stage->second.store;
    return expanded_[key] = rewriter(axes_at(store, load.index)).value(store.value);
  }

  Schedule& schedule_;
  Range factors_;
  std::map<BufferId, Stage> stages_;
  std::map<std::pair<BufferId, Shape>, ValueId> expanded_;
  int gathers_ = 0;
};

/// An inlined reshape divides an axis; two axes say the same without a division.
std::vector<Split> split_at_divisor(const Atom& quotient) {
  const Atom* axis = quotient.a.as_atom();
  if (axis == nullptr || axis->kind != Atom::Kind::Axis) return {};
  return {{{axis->id, axis->a}, quotient.b}};
}

void inline_all_but(Schedule& schedule, const std::set<BufferId>& stored) {
  Inliner inliner(schedule, stored);
  std::vector<Kernel> kept;
  std::set<BufferId> needed;
  for (auto original = schedule.kernels.rbegin(); original != schedule.kernels.rend(); ++original) {
    const BufferId result = original->stores[0].buffer;
    if (schedule.argument(result) == nullptr && !needed.contains(result)) continue;
    Kernel& kernel = kept.emplace_back(*original);
    inliner.inline_into(kernel);
    while (split_a_divided_axis(schedule, kernel, split_at_divisor)) {
    }
    for (const ValueId id : schedule.values_of(kernel, Value::Kind::Load))
      needed.insert(schedule.values[id].buffer);
  }
  schedule.kernels.assign(kept.rbegin(), kept.rend());
  for (size_t i = 0; i < schedule.kernels.size(); ++i)
    schedule.kernels[i].name = fmt::format("k{}", i);
}

}  // namespace

void auto_inline(Schedule& schedule, Chooser& choose) {
  Schedule storing = schedule;
  const std::set<BufferId> stored = settle_shared_values(storing);
  if (!stored.empty()) inline_all_but(storing, stored);
  // Within one kernel a value is computed once anyway.
  const bool gains = !stored.empty() && fully_merged(storing).kernels.size() > 1;
  if (choose.new_flag("materialise", gains ? "" : "no value that kernels share is worth storing",
                      false))
    schedule = std::move(storing);
  else
    inline_all_but(schedule, {});
}

}  // namespace redtune
