// Tiles in two dimensions, for kernels whose tensors are contiguous along different axes.
#include <algorithm>

#include "ir/schedule/legality.h"
#include "ir/schedule/resources.h"
#include "rules/kernel/tiling_limits.h"
#include "rules/rules.h"
#include "rules/second_kernel.h"

namespace redtune {
namespace {

bool contains(const Loop& loop, const Axis& axis) {
  return std::ranges::count(loop.axes, axis.id, &Axis::id) > 0;
}

bool has_plain_rows(const Kernel& kernel) {
  return kernel.group == 0 && !kernel.has_stores(Level::Column) && !kernel.ranking &&
         !kernel.longest_run && !kernel.follows();
}

std::string objection_to_crossing(const Schedule& schedule, const Kernel& kernel,
                                  const std::optional<Crossing>& crossing) {
  if (!crossing) return "all tensors run along one axis";
  if (!has_plain_rows(kernel) || kernel.has_scans())
    return "the kernel's work fixes the order of the axes";
  if (contains(kernel.slowest(), crossing->axis))
    return kernel.slowest().axes.back().id == crossing->axis.id ? "the axes cross already" : "";
  if (kernel.kept_fastest()) return "both axes are kept";
  return Dataflow(schedule, kernel).sweeps().size() > 1 ? "both axes are swept more than once" : "";
}

/// Each position of `axis` becomes a row, whose results a second kernel merges.
void keep_axis(Schedule& schedule, size_t k, const Axis& axis) {
  Kernel& kernel = schedule.kernels[k];
  const Loop results = kernel.kept;
  std::erase_if(kernel.swept.axes, [&](const Axis& each) { return each.id == axis.id; });
  kernel.kept.axes.push_back(axis);
  if (kernel.has_stores(Level::Row))
    merge_in_second_kernel(schedule, k, Level::Row, results, axis, kernel.kept.extent());
}

std::string objection_to_cross_tile(const Schedule& schedule, Kernel kernel) {
  constexpr i64 kShortestLine = 16;
  const std::optional<Crossing> crossing = crossing_stream(schedule, kernel);
  if (!crossing || !cross_tile_of(schedule, kernel, crossing->stream))
    return "no tensor runs at right angles to the lanes";
  if (kernel.staging != Staging::Direct) return "the rows are in shared memory already";
  if (kernel.slowest().span() < kShortestLine) return "the tile is too flat to gain by it";
  kernel.staging = Staging::CrossTile;
  const Dataflow flow(schedule, kernel);
  if (std::string fault = illegality(schedule, kernel, flow); !fault.empty()) return fault;
  return shortage(lower_kernel(schedule, kernel, flow));
}

}  // namespace

void cross_axes(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  const std::optional<Crossing> crossing = crossing_stream(schedule, kernel);
  if (!choose.new_flag("cross_axes", objection_to_crossing(schedule, kernel, crossing))) return;
  Loop& slowest = kernel.slowest();
  if (!contains(slowest, crossing->axis)) {
    keep_axis(schedule, k, crossing->axis);
    return;
  }
  std::ranges::stable_partition(slowest.axes,
                                [&](const Axis& axis) { return axis.id != crossing->axis.id; });
}

void vectorize_across(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  Loop& slowest = kernel.slowest();
  if (slowest.axes.empty() || slowest.vector > 1 || kernel.is_peeled() || !has_plain_rows(kernel))
    return;
  const std::optional<Crossing> crossing = crossing_stream(schedule, kernel);
  if (!crossing || crossing->axis.id != slowest.axes.back().id) return;

  const i64 size = size_of(schedule.buffers[crossing->stream.buffer].type);
  std::vector<i64> widths = powers_of_two(
      1, std::min(kVectorBytes / size, kMaxElementsPerThread / kernel.elements_per_thread()));
  std::erase_if(widths,
                [&](i64 width) { return !schedule.domain.divides(width, crossing->axis.extent); });
  if (widths.size() < 2) return;
  slowest.vector =
      choose.new_number("cross_vector_num", widths, std::min<i64>(kVectorBytes / size, 8));
}

void cross_tile(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  if (choose.new_flag("cross_tile", objection_to_cross_tile(schedule, kernel)))
    kernel.staging = Staging::CrossTile;
}

}  // namespace redtune
