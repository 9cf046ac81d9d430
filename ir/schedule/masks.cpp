#include "ir/schedule/masks.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "ir/schedule/access.h"

namespace redtune {
namespace {

/// Those that move a fair share of the bytes of the heaviest, and differ from row to row.
std::set<ValueId> heavy_loads(const Schedule& schedule, const Kernel& kernel,
                              const Dataflow& flow) {
  constexpr double kLeastShare = 1.0 / 4;
  const Point middle = schedule.signature->middle();
  const auto bytes = [&](ValueId id) {
    const Value& load = schedule.values[id];
    return stream_bytes(schedule, kernel, address_of(load), middle);
  };
  double most = 0;
  for (const ValueId id : flow.loads()) most = std::max(most, bytes(id));
  std::set<ValueId> heavy;
  for (const ValueId id : flow.loads()) {
    if (bytes(id) > kLeastShare * most &&
        (flow.varies_between_rows(id) || kernel.kept.axes.empty()))
      heavy.insert(id);
  }
  return heavy;
}

}  // namespace

std::map<ValueId, Mask> masks_of(const Schedule& schedule, const Kernel& kernel,
                                 const Dataflow& flow) {
  const std::set<ValueId> heavy = heavy_loads(schedule, kernel, flow);
  const std::vector<ValueId> values = schedule.values_of(kernel);
  std::set<ValueId> late;
  for (const ValueId id : values) {
    const Value& value = schedule.values[id];
    const bool gathers = value.kind == Value::Kind::Load && !value.operands.empty();
    if (value.kind == Value::Kind::Reduce || gathers || heavy.contains(id) ||
        std::ranges::any_of(value.operands, [&](ValueId v) { return late.contains(v); }))
      late.insert(id);
  }

  // A value keeps its mask only if all of its users agree on it.
  std::map<ValueId, std::optional<Mask>> under;
  const auto use = [&](ValueId id, std::optional<Mask> mask) {
    std::optional<Mask>& known = under.try_emplace(id, mask).first->second;
    if (known != mask) known.reset();
  };
  for (const Store& store : kernel.stores) {
    use(store.value, std::nullopt);
    if (store.only_if) use(*store.only_if, std::nullopt);
  }
  for (const ValueId id : std::views::reverse(values)) {
    const Value& value = schedule.values[id];
    const bool computes = value.kind == Value::Kind::Compute;
    const bool selects = computes && value.op == Op::Where && !late.contains(value.operands[0]);
    for (size_t i = 0; i < value.operands.size(); ++i) {
      use(value.operands[i], selects && i > 0 ? Mask{value.operands[0], i == 1}
                             : computes       ? under.at(id)
                                              : std::nullopt);
    }
  }

  std::map<ValueId, Mask> masks;
  for (const ValueId id : heavy) {
    if (const std::optional<Mask> mask = under.at(id)) masks.emplace(id, *mask);
  }
  return masks;
}

}  // namespace redtune
