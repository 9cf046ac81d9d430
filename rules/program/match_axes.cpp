#include "rules/program/match_axes.h"

#include <algorithm>
#include <utility>

#include "ir/schedule/access.h"
#include "rules/rewrite.h"

namespace redtune {
namespace {

class AxisMatcher {
 public:
  AxisMatcher(Schedule& schedule, Kernel& host, Kernel& guest)
      : schedule_(schedule), host_(host), guest_(guest) {}

  std::optional<AxisMatch> run() && {
    links_ = links();
    if (links_.empty()) return std::nullopt;
    while (!match_by_strides()) links_ = links();
    match_the_rest(host_.swept);
    if (host_.ranking) match_the_rest({{host_.ranking->rank}});
    const bool loose = !is_complete();
    match_the_rest(host_.kept);
    if (!is_complete()) return std::nullopt;
    return AxisMatch{std::move(links_), std::move(image_), loose};
  }

 private:
  bool is_complete() const { return image_.size() == axes_of(guest_).size(); }

  std::vector<Address> addresses(const Kernel& kernel) const {
    std::vector<Address> all;
    for (const Store& store : kernel.stores)
      all.push_back({store.buffer, schedule_.offset(store.buffer, store.index)});
    for (const ValueId id : schedule_.values_of(kernel, Value::Kind::Load)) {
      const Value& load = schedule_.values[id];
      all.push_back({load.buffer, schedule_.offset(load.buffer, load.index)});
    }
    return all;
  }

  std::vector<Link> links() const {
    std::vector<Link> found;
    const std::vector<Address> guests = addresses(guest_);
    for (const Address& a : addresses(host_)) {
      for (const Address& b : guests) {
        if (a.buffer != b.buffer) continue;
        found.insert(schedule_.argument(a.buffer) == nullptr ? found.begin() : found.end(),
                     Link{a.offset, b.offset});
      }
    }
    return found;
  }

  bool is_free(const Axis& host_axis) const {
    return std::ranges::none_of(image_,
                                [&](const auto& pair) { return pair.second.id == host_axis.id; });
  }

  /// Pairs axes that step through a shared buffer alike. Returns false if it had to split one
  /// first.
  bool match_by_strides() {
    image_.clear();
    std::vector<Axis> hosts = axes_of(host_);
    if (host_.ranking) hosts.push_back(host_.ranking->rank);
    for (const auto& [host_offset, guest_offset] : links_) {
      for (const Axis& g : axes_of(guest_)) {
        const std::optional<Expr> stride = stride_along(guest_offset, g.id);
        for (const Axis& h : hosts) {
          if (image_.contains(g.id) || !is_free(h) || !stride || stride == 0 ||
              stride != stride_along(host_offset, h.id))
            continue;
          if (g.extent == h.extent)
            image_[g.id] = h;
          else if (split_axis(schedule_, host_, h, g.extent) ||
                   split_axis(schedule_, guest_, g, h.extent))
            return false;
        }
      }
    }
    return true;
  }

  void match_the_rest(const Loop& loop) {
    for (const Axis& g : axes_of(guest_)) {
      for (const Axis& h : loop.axes) {
        if (!image_.contains(g.id) && is_free(h) && g.extent == h.extent) image_[g.id] = h;
      }
    }
  }

  Schedule& schedule_;
  Kernel& host_;
  Kernel& guest_;
  std::vector<Link> links_;
  std::map<int, Axis> image_;
};

}  // namespace

std::vector<Axis> axes_of(const Kernel& kernel) {
  std::vector<Axis> axes = kernel.kept.axes;
  axes.insert(axes.end(), kernel.swept.axes.begin(), kernel.swept.axes.end());
  return axes;
}

std::optional<AxisMatch> match_axes(Schedule& schedule, Kernel& host, Kernel& guest) {
  return AxisMatcher(schedule, host, guest).run();
}

}  // namespace redtune
