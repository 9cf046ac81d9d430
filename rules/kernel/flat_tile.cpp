#include "ir/schedule/legality.h"
#include "ir/schedule/resources.h"
#include "rules/rules.h"

namespace redtune {
namespace {

std::string objection_to_flat_tile(const Schedule& schedule, Kernel kernel) {
  constexpr i64 kLargestTile = 64 << 10;
  const Dataflow flow(schedule, kernel);
  kernel.staging = Staging::FlatTile;
  if (std::string fault = illegality(schedule, kernel, flow); !fault.empty()) return fault;
  const std::optional<Address> main = main_stream(schedule, kernel);
  if (!main || !is_flat(schedule, kernel, main->buffer, main->offset))
    return "a block's rows are not one aligned run";
  if (access_of(schedule, kernel, main->buffer, main->offset).bytes == kVectorBytes)
    return "the rows are whole vectors";
  const i64 bytes =
      schedule.domain.highest(shared_layout(lower_kernel(schedule, kernel, flow)).bytes);
  return bytes > kLargestTile ? "a block's rows are too long for shared memory" : "";
}

}  // namespace

void flat_tile(Schedule& schedule, size_t k, Chooser& choose) {
  Kernel& kernel = schedule.kernels[k];
  if (choose.flag("flat_tile", true, objection_to_flat_tile(schedule, kernel)))
    kernel.staging = Staging::FlatTile;
}

}  // namespace redtune
