#include "rules/program/join.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "ir/schedule/dataflow.h"
#include "rules/program/match_axes.h"
#include "rules/rewrite.h"
#include "rules/second_kernel.h"

namespace redtune {
namespace {

using Kind = Value::Kind;
using AxisSet = std::set<int>;

constexpr i64 kLargestGroup = 512;
// A warp's vectors of any type cover the first. Under the second, partial results weigh too much.
constexpr i64 kUsualPartialGroup = 128;
constexpr i64 kSmallestPartialGroup = 32;
constexpr i64 kMostBatches = 1024;  // Each leaves at least one partial result for each column.

AxisSet ids_of(const std::vector<Axis>& axes) {
  AxisSet ids;
  for (const Axis& axis : axes) ids.insert(axis.id);
  return ids;
}

class Joiner {
 public:
  Joiner(Schedule& schedule, Kernel host, Kernel guest, AxisMatch match)
      : schedule_(schedule),
        host_(std::move(host)),
        guest_(std::move(guest)),
        match_(std::move(match)) {}

  std::optional<Joined> run(const std::function<bool(Join)>& wanted) {
    const std::optional<Join> how = classify();
    if (!how) return can_join_partly() && wanted(Join::Partial) ? join_partly() : std::nullopt;
    const bool loose =
        match_.loose || (rows_become_ == Level::Column && guest_.has_stores(Level::Element));
    if (!wanted(*how) || (loose && !wanted(Join::Loose)) || !move_stores()) return std::nullopt;
    return Joined{std::move(host_)};
  }

 private:
  AxisSet image_of(const std::vector<Axis>& axes) const {
    AxisSet ids;
    for (const Axis& axis : axes) ids.insert(match_.image.at(axis.id).id);
    return ids;
  }

  /// Groups and columns are laid out for hosts whose rows are contiguous.
  bool host_sweeps_along_memory() const {
    return !host_.swept.axes.empty() && std::ranges::any_of(match_.links, [&](const Link& link) {
      return stride_along(link.host, host_.swept.axes.back().id) == 1;
    });
  }

  /// The kept axes that `reduced` leaves form the batch, which all of a kernel's columns share.
  std::optional<Join> classify_columns(const AxisSet& reduced) {
    rows_become_ = Level::Column;
    if (Dataflow(schedule_, guest_).sweeps().size() != 1) return std::nullopt;
    Expr batches = 1;
    for (const Axis& axis : host_.kept.axes) {
      const bool in_batch = !reduced.contains(axis.id);
      if (host_.has_stores(Level::Column) && in_batch != is_batch_axis(host_, axis))
        return std::nullopt;
      if (in_batch) batches = batches * axis.extent;
    }
    if (batches == 1) return Join::Column;
    return batches.is_constant() && Range{2, kMostBatches}.contains(batches.constant_term())
               ? std::optional(Join::BatchColumn)
               : std::nullopt;
  }

  bool are_both_plain() const { return host_.has_plain_sweeps() && guest_.has_plain_sweeps(); }

  /// Whether the host's sweep serves the guest, which reduces over the same axes.
  bool sweeps_agree() const {
    const auto in_host = [&](const Axis& axis) { return match_.image.at(axis.id).id; };
    return host_.longest_run.has_value() == guest_.longest_run.has_value() &&
           (!guest_.has_scans() ||
            std::ranges::equal(guest_.swept.axes, host_.swept.axes, {}, in_host, &Axis::id));
  }

  std::optional<Join> classify_pointwise(AxisSet all) {
    if (host_.ranking && all.erase(host_.ranking->rank.id) > 0) {
      rows_become_ = Level::Rank;
      return all == ids_of(host_.kept.axes) ? std::optional(Join::Epilogue) : std::nullopt;
    }
    if (all == ids_of(host_.kept.axes)) return Join::Epilogue;
    rows_become_ = Level::Element;
    return all == ids_of(axes_of(host_)) && !host_.longest_run ? std::optional(Join::Sweep)
                                                               : std::nullopt;
  }

  std::optional<Join> classify() {
    const AxisSet all = image_of(axes_of(guest_));
    const AxisSet reduced = image_of(guest_.swept.axes);
    const bool everywhere = all == ids_of(axes_of(host_));
    if (schedule_.values_of(guest_, Kind::Reduce).empty() && !guest_.longest_run)
      return classify_pointwise(all);
    if (!everywhere || guest_.group > 0 || guest_.has_stores(Level::Column)) return std::nullopt;
    if (!guest_.has_plain_sweeps() && (host_.group > 0 || host_.has_stores(Level::Column)))
      return std::nullopt;
    if (reduced == ids_of(host_.swept.axes))
      return sweeps_agree() ? std::optional(Join::Sweep) : std::nullopt;
    if (!are_both_plain() || !host_sweeps_along_memory()) return std::nullopt;
    if (!reduced.empty() && std::ranges::includes(ids_of(host_.kept.axes), reduced))
      return classify_columns(reduced);
    const Axis& inner = host_.swept.axes.back();
    const i64 size = inner.extent.is_constant() ? inner.extent.constant_term() : 0;
    if (reduced != AxisSet{inner.id} || !is_power_of_two(size) || size > kLargestGroup ||
        (host_.group > 0 && host_.group != size))
      return std::nullopt;
    rows_become_ = Level::Group;
    host_.group = size;
    return Join::Group;
  }

  bool reduces_whole_rows() const {
    return std::ranges::includes(image_of(guest_.swept.axes), ids_of(host_.swept.axes));
  }

  /// The guest's reduced axis that lies along the host's innermost, if groups can be cut from it.
  const Axis* axis_to_group() const {
    const auto found =
        std::ranges::find(guest_.swept.axes, host_.swept.axes.back().id,
                          [&](const Axis& axis) { return match_.image.at(axis.id).id; });
    return found != guest_.swept.axes.end() && host_sweeps_along_memory() &&
                   found->extent.is_constant() && partial_group(*found) >= kSmallestPartialGroup &&
                   found->extent.constant_term() % partial_group(*found) == 0
               ? &*found
               : nullptr;
  }

  i64 partial_group(const Axis& axis) const {
    return host_.group > 0 ? host_.group
                           : std::gcd(axis.extent.constant_term(), kUsualPartialGroup);
  }

  bool can_join_partly() const {
    if (!are_both_plain() || host_.swept.axes.empty() ||
        image_of(axes_of(guest_)) != ids_of(axes_of(host_)) || guest_.group > 0 ||
        guest_.has_stores(Level::Column) || !guest_.has_stores(Level::Row))
      return false;
    return (reduces_whole_rows() || axis_to_group() != nullptr) &&
           Dataflow(schedule_, guest_).sweeps().size() == 1;
  }

  /// Moves the guest's swept axes to its kept ones, but for those of one partial result.
  std::vector<Axis> keep_outer_axes() {
    AxisSet inner;
    if (reduces_whole_rows()) {
      for (const auto& [id, axis] : match_.image) {
        if (ids_of(host_.swept.axes).contains(axis.id)) inner.insert(id);
      }
    } else {
      const Axis axis = *axis_to_group();
      const bool split = split_axis(schedule_, guest_, axis, partial_group(axis));
      inner = {split ? schedule_.axis_count - 1 : axis.id};
    }
    std::vector<Axis> outer = guest_.swept.axes;
    std::erase_if(outer, [&](const Axis& axis) { return inner.contains(axis.id); });
    std::erase_if(guest_.swept.axes, [&](const Axis& axis) { return !inner.contains(axis.id); });
    guest_.kept.axes.insert(guest_.kept.axes.end(), outer.begin(), outer.end());
    return outer;
  }

  std::optional<Joined> join_partly() {
    Kernel rest{guest_.name, guest_.kept};
    rest.swept.axes = keep_outer_axes();
    pass_states(schedule_, guest_, rest, Level::Row, guest_.kept.extents(),
                guest_.kept.variables());
    if (std::ranges::any_of(
            rest.stores, [&](const Store& store) { return reads(schedule_, host_, store.buffer); }))
      return std::nullopt;
    std::optional<Joined> joined =
        join(schedule_, host_, guest_, [](Join how) { return how != Join::Partial; });
    if (joined) joined->rest = std::move(rest);
    return joined;
  }

  /// A row's whole list is at hand, so `store` also serves a load of another rank.
  Store at_rank_of(const Value& load, const Store& store) {
    if (store.level != Level::Rank || !host_.ranking) return store;
    const Axis& rank = host_.ranking->rank;
    const auto place = std::ranges::find(store.index, rank.variable());
    if (place == store.index.end()) return store;
    return Rewriter(schedule_, {{rank.id, load.index[place - store.index.begin()]}})
        .stores({store})[0];
  }

  /// The value that one of `stores` wrote at the very address that `value` loads.
  std::optional<ValueId> forward(const Value& value, const std::vector<Store>& stores) {
    const auto found = std::ranges::find(stores, value.buffer, &Store::buffer);
    if (value.kind != Kind::Load || found == stores.end()) return std::nullopt;
    const Store store = at_rank_of(value, *found);
    const bool same =
        schedule_.offset(value.buffer, value.index) == schedule_.offset(value.buffer, store.index);
    forwarded_all_ &= same && store.level != Level::Column;
    return store.value;
  }

  bool move_stores() {
    if (guest_.has_scans()) host_.scans = guest_.scans;
    if (guest_.ranking) host_.ranking = guest_.ranking;
    std::map<int, Expr> axes;
    for (const auto& [id, axis] : match_.image) axes[id] = axis.variable();
    const auto into_host = [&](Value value) -> std::optional<ValueId> {
      if (value.kind != Kind::Reduce) return forward(value, host_.stores);
      if (value.level == Level::Row) value.level = rows_become_;
      return schedule_.values.add(std::move(value));
    };
    std::vector<Store> moved = Rewriter(schedule_, axes, into_host).stores(guest_.stores);
    for (Store& store : moved) {
      if (store.level == Level::Row) store.level = rows_become_;
    }
    // What follows a column's reduction runs in another kernel, out of reach of the host's values.
    if (rows_become_ == Level::Column && needs_host_after_reducing(moved)) return false;
    host_.stores = Rewriter(schedule_, {}, [&](const Value& value) {
                     return forward(value, moved);
                   }).stores(host_.stores);
    host_.stores.insert(host_.stores.end(), moved.begin(), moved.end());
    return forwarded_all_;
  }

  bool needs_host_after_reducing(const std::vector<Store>& stores) const {
    std::vector<ValueId> roots;
    for (const Store& store : stores) roots.push_back(store.value);
    const auto is_reduction = [&](ValueId id) { return schedule_.values[id].kind == Kind::Reduce; };
    return std::ranges::any_of(schedule_.values.reachable(roots, is_reduction), [&](ValueId id) {
      return is_reduction(id) && schedule_.values[id].level != Level::Column;
    });
  }

  Schedule& schedule_;
  Kernel host_;
  Kernel guest_;
  AxisMatch match_;
  Level rows_become_ = Level::Row;  ///< In the host, of what the guest does once a row.
  bool forwarded_all_ = true;  ///< Whether each load between the two could take the stored value.
};

}  // namespace

std::optional<Joined> join(Schedule& schedule, Kernel host, Kernel guest,
                           const std::function<bool(Join)>& wanted) {
  if (host.ranking && guest.ranking) return std::nullopt;
  std::optional<AxisMatch> match = match_axes(schedule, host, guest);
  if (!match) return std::nullopt;
  return Joiner(schedule, std::move(host), std::move(guest), *std::move(match)).run(wanted);
}

}  // namespace redtune
