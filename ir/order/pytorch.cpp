#include "ir/order/pytorch.h"

#include <algorithm>

#include "ir/order/cases.h"

namespace redtune {
namespace {

constexpr i64 kBlockThreads = 512;
constexpr i64 kWarp = 32;
/// The chains of a thread that loads no vectors along its row.
constexpr i64 kAccumulators = 4;
/// The most neighbouring results that one thread takes.
constexpr i64 kResultsPerThread = 4;
constexpr i64 kShortestVectorisedRow = 128;
/// Rows are spread over warps and blocks so that a thread has between these numbers of terms.
constexpr i64 kFewTerms = 16;
constexpr i64 kManyTerms = 256;

class PyTorchGeometry {
 public:
  PyTorchGeometry(const Workload& workload, const Target& target, const Domain& domain)
      : input_(workload.signature.arguments[0]),
        axes_(workload.ordered_sum.value_or(OrderedSum{}).axes),
        target_(target),
        facts_(domain) {
    for (int axis = 0; axis < std::ssize(input_.shape); ++axis) {
      Expr& count = is_reduced(axis) ? terms_ : results_;
      count = count * facts_.pinned(input_.shape[axis]);
    }
  }

  RowOrder derive() {
    if (!facts_.at_least(terms_ * results_, 1)) return {{{terms_, 1}}, {}};
    reduced_ = axes_where(true);
    refuse_if_unit_axes_matter();
    reduced_ = merged(sorted_by_stride(reduced_));
    if (reduced_.empty()) return {};
    kept_ = axes_where(false);
    const bool along_rows = kept_.empty() || !facts_.at_least(reduced_[0].stride, kept_[0].stride);
    return {reduced_, along_rows ? with_lanes_along_rows() : with_lanes_across_rows()};
  }

 private:
  /// PyTorch's block, which is `width` threads wide and `height` high.
  struct Block {
    i64 width = 1;
    i64 height = 1;
  };

  bool is_reduced(int axis) const { return std::ranges::count(axes_, axis) > 0; }

  /// The last axis first, and without those of one element.
  std::vector<StridedAxis> axes_where(bool reduced) const {
    std::vector<StridedAxis> found;
    for (int axis = static_cast<int>(input_.shape.size()); axis-- > 0;) {
      if (is_reduced(axis) == reduced && facts_.at_least(input_.shape[axis], 2))
        found.push_back({facts_.pinned(input_.shape[axis]), facts_.pinned(input_.strides[axis])});
    }
    return found;
  }

  bool is_broadcast(const StridedAxis& axis) const { return !facts_.at_least(axis.stride, 1); }

  /// An axis of one element can carry another past a broadcast one in the sort, but callers'
  /// tensors may have any stride for it.
  void refuse_if_unit_axes_matter() const {
    if (reduced_.size() == axes_.size()) return;
    const auto broadcast = [&](const StridedAxis& axis) { return is_broadcast(axis); };
    if (std::ranges::any_of(reduced_, broadcast) && !std::ranges::all_of(reduced_, broadcast)) {
      throw InputError(
          "beside a reduced axis of stride 0, PyTorch's order depends on the stride of one that "
          "has a single element; leave that axis out of the reduction");
    }
  }

  /// An insertion sort that passes over broadcast axes, and so leaves them where they are.
  std::vector<StridedAxis> sorted_by_stride(std::vector<StridedAxis> axes) const {
    for (size_t next = 1; next < axes.size(); ++next) {
      for (size_t own = next, other = next; other-- > 0 && !is_broadcast(axes[own]);) {
        if (is_broadcast(axes[other])) continue;
        if (!facts_.at_least(axes[other].stride, axes[own].stride)) break;
        if (facts_.at_least(axes[own].stride, axes[other].stride) &&
            facts_.at_least(axes[own].extent, axes[other].extent))
          continue;
        std::swap(axes[other], axes[own]);
        own = other;
      }
    }
    return axes;
  }

  std::vector<StridedAxis> merged(const std::vector<StridedAxis>& axes) const {
    std::vector<StridedAxis> fewer;
    for (const StridedAxis& axis : axes) {
      if (!fewer.empty() && facts_.equal(axis.stride, fewer.back().extent * fewer.back().stride))
        fewer.back().extent = fewer.back().extent * axis.extent;
      else
        fewer.push_back(axis);
    }
    return fewer;
  }

  /// The largest power of two up to `limit` of which `count` holds so many groups.
  i64 threads_for(const Expr& count, i64 group, i64 limit) const {
    while (limit > 1 && !facts_.at_least(count, limit * group)) limit /= 2;
    return limit;
  }

  /// Whether so many threads that share a row have at least `each` terms, rounded up.
  bool have_terms(i64 threads, i64 each) const {
    return facts_.at_least(terms_, (each - 1) * threads + 1);
  }

  FoldOrder with_lanes_along_rows() const {
    const bool vectorised = reduced_.size() == 1 &&
                            facts_.at_least(terms_, kShortestVectorisedRow) &&
                            facts_.equal(reduced_[0].stride, 1);
    const i64 vector = vectorised ? pytorch_alignment(input_.type) / size_of(input_.type) : 1;
    Block block{threads_for(terms_, vector, kWarp)};
    // The other rows have no bearing on a short one, so they need cut no buckets.
    if (!vectorised && !facts_.at_least(terms_, 2 * kWarp)) return order_of(block, 1);
    block.height = threads_for(results_, 1, kBlockThreads / block.width);
    block.width = threads_for(terms_, vector, kBlockThreads / block.height);
    if (!have_terms(block.width, std::min(kFewTerms * block.height, kManyTerms)))
      return order_of({block.width}, vector);
    return spread_over_blocks(order_of(block, vector), block.width * block.height, results_);
  }

  /// They must be neighbours that form an aligned vector in every row.
  i64 results_per_thread() const {
    if (!facts_.equal(kept_[0].stride, 1)) return 1;
    i64 count = facts_.power_dividing(input_.offset, kResultsPerThread);
    for (const StridedAxis& axis : reduced_) count = facts_.power_dividing(axis.stride, count);
    if (count == 1) return 1;
    const std::vector<StridedAxis> kept = merged(kept_);
    for (const StridedAxis& axis : std::span(kept).subspan(1))
      count = facts_.power_dividing(axis.stride, count);
    return facts_.power_dividing(kept[0].extent, count);
  }

  FoldOrder with_lanes_across_rows() const {
    // No block is so low that a shorter column is spread over it.
    if (!have_terms(1, kFewTerms * kBlockThreads / kResultsPerThread / kWarp))
      return order_of({}, 1);
    const i64 each = results_per_thread();
    const i64 threads = kBlockThreads / each;
    const i64 highest = threads / threads_for(results_, each, kWarp);
    if (!have_terms(1, std::min(kFewTerms * highest, kManyTerms))) return order_of({}, 1);
    const i64 height = threads_for(terms_, 1, highest);
    const i64 width = threads_for(results_, each, threads / height);
    return spread_over_blocks(order_of({1, height}, 1), width * height,
                              ceil_div(results_, each * width));
  }

  /// That of one block, all of whose threads share a row. A thread has a chain for each element of
  /// a vector, or else gives its terms to a few chains in turn.
  static FoldOrder order_of(Block block, i64 vector) {
    using enum Fold::Kind;
    const i64 threads = block.width * block.height;
    const Fold own = vector > 1 ? Fold{InTurn, 1, vector} : Fold{InTurn, threads, kAccumulators};
    return {
        .run = threads * vector,
        .chains = threads * own.count,
        .folds = {own, {Halves, vector, block.width}, {Halves, vector * block.width, block.height}},
        .vector = vector};
  }

  /// Long rows get enough blocks to fill the GPU. Each block has `block_threads`, and without this
  /// there would be `blocks`.
  FoldOrder spread_over_blocks(FoldOrder order, i64 block_threads, const Expr& blocks) const {
    const i64 threads = order.run / order.vector;
    const i64 resident = target_.sm_count * (target_.threads_per_sm / block_threads);
    if (!have_terms(threads, kManyTerms) || !facts_.at_least(resident, blocks)) return order;
    order.parts = max(min(ceil_div(resident, blocks), ceil_div(terms_, threads * kFewTerms)),
                      ceil_div(terms_, threads * kManyTerms));
    order.chains_of_parts = threads;
    return order;
  }

  const Argument& input_;
  std::vector<int> axes_;
  const Target& target_;
  Facts facts_;
  Expr terms_ = 1;  ///< Of each result.
  Expr results_ = 1;
  std::vector<StridedAxis> reduced_;
  std::vector<StridedAxis> kept_;
};

}  // namespace

RowOrder pytorch_order(const Workload& workload, const Target& target, const Domain& domain) {
  return PyTorchGeometry(workload, target, domain).derive();
}

std::vector<Domain> pytorch_domains(const Workload& workload, const Target& target) {
  constexpr size_t kMostDomains = 300;
  const std::optional<std::vector<Domain>> domains =
      cases_of(workload.signature, kMostDomains,
               [&](const Domain& domain) { pytorch_order(workload, target, domain); });
  if (!domains) {
    throw InputError(
        "PyTorch's order changes so often within the dims' ranges that it would take more than {} "
        "buckets; narrow them, give them \"multiple_of\": 4, or make one axis of several with dims",
        kMostDomains);
  }
  return *domains;
}

}  // namespace redtune
