#include <algorithm>
#include <numeric>

#include "ir/schedule/access.h"
#include "ir/schedule/legality.h"
#include "rules/kernel/tiling_limits.h"
#include "rules/rewrite.h"
#include "rules/rules.h"

namespace redtune {
namespace {

class Vectorizer {
 public:
  Vectorizer(Schedule& schedule, Kernel& kernel, Address main)
      : schedule_(schedule),
        domain_(schedule.domain),
        kernel_(kernel),
        main_(std::move(main)),
        size_(size_of(schedule.buffers[main_.buffer].type)) {}

  void run(Chooser& choose) {
    if (choose.flag("span_rows", true, objection_to_spanning())) {
      span_rows();
      return;
    }
    if (choose.new_flag("span_inner", objection_to_spanning_inner())) {
      span_inner();
      return;
    }
    std::vector<i64> widths;
    for (const i64 width : powers_of_two(1, widest())) {
      if (objection(width).empty() && is_useful(width)) widths.push_back(width);
    }
    const i64 width = choose.number("vector_num", widths, usual_width());
    if (const std::string against = objection(width); !against.empty())
      throw Refusal("vector_num={}: {}", width, against);
    widen(kernel_, width);
  }

 private:
  const Axis& inner() const { return kernel_.fastest().axes.back(); }
  bool is_whole(i64 width) const { return domain_.divides(width, room_for(width)); }

  /// Whether a vector takes several groups, which are short.
  bool spans_groups(i64 width) const {
    return kernel_.group > 0 && width > kernel_.group && !kernel_.has_stores(Level::Column);
  }
  bool spans_two_axes(i64 width) const {
    return spans_groups(width) && inner().extent == kernel_.group && kernel_.swept.axes.size() > 1;
  }
  /// The extent that vectors divide up.
  Expr room_for(i64 width) const {
    return inner().extent * (spans_two_axes(width) ? kernel_.swept.axes.end()[-2].extent : 1);
  }

  bool can_peel() const {
    return !kernel_.kept_fastest() && !kernel_.needs_whole_vectors() && !kernel_.has_scans() &&
           !kernel_.order;
  }

  i64 widest() const {
    int narrowest = size_;
    for (const Address& stream : streams_of(schedule_, Dataflow(schedule_, kernel_))) {
      narrowest = std::min(narrowest, size_of(schedule_.buffers[stream.buffer].type));
    }
    return std::min(kVectorBytes / narrowest, 2 * kVectorBytes / size_);
  }

  i64 usual_width() const {
    constexpr i64 kVectorsWorthPeeling = 32;
    i64 width = domain_.takes_any_pointers() ? 1 : kVectorBytes / size_;
    while (!is_whole(width) && domain_.usually(inner().extent) < kVectorsWorthPeeling * width)
      width /= 2;
    return width;
  }

  std::string objection(i64 width) const {
    if (kernel_.group > width * kWarpSize) return "a group would not fit in a warp";
    if (width == 1) return "";
    if (!is_power_of_two(width) || width > kVectorBytes)
      return "a vector has 2, 4, 8 or 16 elements";
    if (kernel_.fastest().axes.empty()) return "there is no axis to widen";
    if (kernel_.longest_run) {
      Kernel trial = kernel_;
      trial.fastest().vector = width;
      if (std::string fault = illegality(schedule_, trial, Dataflow(schedule_, trial));
          !fault.empty())
        return fault;
    }
    if (kernel_.order && !kernel_.kept_fastest() && width > kernel_.order->run)
      return "the order has shorter runs";
    if (kernel_.group % width != 0 && !spans_groups(width)) return "a vector would cross groups";
    return is_whole(width) || can_peel()
               ? ""
               : "it does not divide the innermost axis, which cannot be peeled";
  }

  /// The main stream, unless that crosses the lanes and a result lies along them.
  Address stream_along_lanes() const {
    const std::optional<Crossing> crossing = crossing_stream(schedule_, kernel_);
    if (!crossing || crossing->stream.buffer != main_.buffer) return main_;
    const auto store = std::ranges::find_if(kernel_.stores, [&](const Store& each) {
      return stride_along(each.index[0], inner().id) == 1;
    });
    return store == kernel_.stores.end() ? main_ : address_of(*store);
  }

  /// Whether that stream would really move in wider pieces.
  bool is_useful(i64 width) const {
    if (width == 1 || kernel_.group > width / 2 * kWarpSize) return true;
    if (domain_.highest(room_for(width)) < (is_whole(width) ? width : 2 * width)) return false;
    Kernel trial = kernel_;
    widen(trial, width);
    const Address stream = spans_two_axes(width) ? main_stream(schedule_, trial).value_or(main_)
                                                 : stream_along_lanes();
    const Access access = access_of(schedule_, trial, stream.buffer, stream.offset);
    const i64 size = size_of(schedule_.buffers[stream.buffer].type);
    return access.bytes >= std::min<i64>(width * size, kVectorBytes) ||
           (access.contiguous && schedule_.signature->is_invariant());
  }

  /// Where a row starts, in elements past a vector boundary; 0 if vectors must ignore addresses.
  Expr row_phase(i64 width) const {
    const std::optional<i64> phase = phase_of(schedule_, main_.buffer);
    if (!phase || schedule_.signature->is_invariant() ||
        stride_along(main_.offset, inner().id) != 1 || uses(main_.offset, Atom::Kind::Data))
      return 0;
    const Expr start = Rewriter(schedule_, {{inner().id, 0}}).expr(main_.offset) + *phase;
    const auto remainder = [&](i64 n) { return n - floor_div(n, width) * width; };
    std::vector<Term> terms;
    for (const Term& term : start.terms()) {
      if (!domain_.divides(width, Expr::sum_of({term}, 0)))
        terms.push_back({term.factors, remainder(term.coefficient)});
    }
    return Expr::sum_of(std::move(terms), remainder(start.constant_term()));
  }

  /// One axis takes the place of those of the groups and of their elements.
  void join_groups(Kernel& kernel) const {
    std::vector<Axis>& axes = kernel.swept.axes;
    const Axis both = schedule_.new_axis(axes.end()[-2].extent * kernel.group);
    kernel.stores =
        Rewriter(schedule_, {{axes.end()[-2].id, floor_div(both.variable(), kernel.group)},
                             {axes.back().id, mod(both.variable(), kernel.group)}})
            .stores(kernel.stores);
    axes.pop_back();
    axes.back() = both;
  }

  void widen(Kernel& kernel, i64 width) const {
    kernel.fastest().vector = width;
    if (spans_two_axes(width))
      join_groups(kernel);
    else if (width > 1 && can_peel() && (!is_whole(width) || row_phase(width) != 0))
      kernel.tail = tail::Peeled{row_phase(width)};
  }

  /// How many steps of the slower axis bring a narrow row back to a vector boundary.
  i64 period() const {
    return kVectorBytes / std::gcd(inner().extent.constant_term() * size_, i64{kVectorBytes});
  }

  bool keeps_order_when_spanning() const {
    constexpr i64 kMostElements = 32;
    return kernel_.kept_fastest() && period() <= kernel_.order.value_or(FoldOrder{}).run &&
           domain_.divides(period(), kernel_.swept.extent()) &&
           inner().extent.constant_term() * period() <= kMostElements;
  }

  std::string objection_to_spanning() {
    constexpr i64 kMostBytes = 128;
    if (uses(main_.offset, Atom::Kind::Data)) return "the rows are gathered";
    if (kernel_.ranking || kernel_.longest_run || kernel_.follows() ||
        (kernel_.has_scans() && kernel_.kept_fastest()))
      return "the rows already have a layout of their own";
    if (kernel_.kept.axes.empty() || kernel_.swept.axes.size() != 1 ||
        !inner().extent.is_constant() || kernel_.group > 0 || kernel_.has_stores(Level::Column)) {
      return "the rows are not of one fixed width";
    }
    const i64 width = inner().extent.constant_term();
    if (width == 0 || period() == 1 || width * size_ * period() > kMostBytes)
      return "the rows are whole vectors, or too wide";
    const Axis& outer = kernel_.slowest().axes.back();
    if (kernel_.order && !keeps_order_when_spanning()) return "the order has other vectors";
    if (stride_along(main_.offset, inner().id) != 1 ||
        stride_along(main_.offset, outer.id) != width)
      return "the rows do not follow each other";
    if (phase_of(schedule_, main_.buffer) != 0 || schedule_.signature->is_invariant())
      return "the data may be misaligned";
    return kernel_.kept_fastest() || domain_.divides(period(), outer.extent)
               ? ""
               : "the rows do not fill whole periods";
  }

  void span_rows() {
    kernel_.slowest().vector = period();
    kernel_.fastest().vector = inner().extent.constant_term();
    if (!domain_.divides(kernel_.swept.vector, kernel_.swept.extent()))
      kernel_.tail = tail::Peeled{};
  }

  std::string objection_to_spanning_inner() const {
    constexpr i64 kMostElements = 48;
    if (kernel_.kept_fastest() || kernel_.kept.axes.empty() || kernel_.swept.axes.size() < 2 ||
        kernel_.ranking || kernel_.order || kernel_.follows() || !inner().extent.is_constant() ||
        kernel_.group > 0 || kernel_.has_stores(Level::Column))
      return "no kept axis lies between reduced ones";
    const Axis& outer = kernel_.kept.axes.back();
    const i64 width = inner().extent.constant_term();
    if (step_along(schedule_, main_.offset, inner().id) != 1 ||
        step_along(schedule_, main_.offset, outer.id) != width)
      return "the innermost axis does not continue a kept one";
    return width > 0 && width * period() <= kMostElements && domain_.divides(period(), outer.extent)
               ? ""
               : "a thread cannot take whole vectors of the innermost axis";
  }

  /// Each lane takes the whole of a short innermost axis, and its neighbour that of the next row.
  void span_inner() {
    kernel_.kept.vector = period();
    kernel_.swept.vector = inner().extent.constant_term();
    kernel_.lanes = Lanes::AcrossRows;
  }

  Schedule& schedule_;
  const Domain& domain_;
  Kernel& kernel_;
  Address main_;
  int size_;
};

/// A thread that scans neighbouring places of its columns needs one exchange for them all.
void lengthen_column_scan(const Domain& domain, Kernel& kernel, Chooser& choose) {
  constexpr i64 kLongest = 16;
  Loop& swept = kernel.swept;
  std::vector<i64> lengths =
      powers_of_two(1, std::min(kLongest, kMaxElementsPerThread / 2 / kernel.kept.vector));
  std::erase_if(lengths, [&](i64 n) { return !domain.divides(n, swept.axes.back().extent); });
  if (lengths.size() > 1) swept.vector = choose.new_number("scan_run_num", lengths, kLongest / 2);
}

}  // namespace

void vectorize(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  if (kernel.kept.axes.empty() && kernel.swept.axes.empty()) return;
  if (kernel.order && kernel.order->vector > 1) return;
  Vectorizer(schedule, kernel, main_stream(schedule, kernel).value_or(address_of(kernel.stores[0])))
      .run(choose);
  if (kernel.has_scans() && kernel.kept_fastest() && kernel.swept.vector == 1)
    lengthen_column_scan(schedule.domain, kernel, choose);
}

}  // namespace redtune
