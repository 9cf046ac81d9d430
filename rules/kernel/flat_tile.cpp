#include "ir/schedule/resources.h"
#include "rules/rules.h"

namespace redtune {
namespace {

std::string objection_to_flat_tile(const Schedule& schedule, Kernel kernel) {
  constexpr i64 kLargestTile = 64 << 10;
  if (kernel.kept_fastest || kernel.kept.serial || kernel.kept.vector > 1 || kernel.peel ||
      kernel.group > 0) {
    return "the rows already have a layout of their own";
  }
  const std::optional<Address> main = main_stream(schedule, kernel);
  if (!main || !is_flat(schedule, kernel, main->buffer, main->offset))
    return "a block's rows are not one aligned run";
  if (access_of(schedule, kernel, main->buffer, main->offset).bytes == kVectorBytes)
    return "the rows are whole vectors";
  kernel.flat_tile = true;
  const i64 bytes =
      schedule.domain.highest(shared_layout(schedule, kernel, Dataflow(schedule, kernel)).bytes);
  return bytes > kLargestTile ? "a block's rows are too long for shared memory" : "";
}

}  // namespace

void flat_tile(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  kernel.flat_tile = choose.flag("flat_tile", true, objection_to_flat_tile(schedule, kernel));
}

}  // namespace redtune
