// A thread's loads wait for its run's offsets, and many runs are too short to keep much under way.
// Asking L2 for what later blocks will read keeps memory busy all the same. Kernels of other kinds
// measured no faster for it.
#include <algorithm>
#include <set>

#include "ir/schedule/access.h"
#include "ir/schedule/runs.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// The dense inputs of which the kernel reads most, and a part of its own in each block.
std::vector<BufferId> inputs_in_order(const Schedule& schedule, const Kernel& kernel) {
  const Domain& domain = schedule.domain;
  std::set<BufferId> inputs;
  for (const ValueId id : schedule.values_of(kernel, Value::Kind::Load)) {
    const Value& load = schedule.values[id];
    const Argument* input = schedule.argument(load.buffer);
    if (input == nullptr || input->strides != dense_strides(input->shape)) continue;
    const Address stream = address_of(load);
    const auto bytes = static_cast<double>(domain.usually(schedule.buffers[load.buffer].elements)) *
                       size_of(input->type);
    if (moves_along(schedule, stream.offset, kernel.kept.axes[0].id) &&
        !uses(along_run(schedule, kernel, stream.offset), Atom::Kind::Data) &&
        2 * stream_bytes(schedule, kernel, stream, domain.typical) >= bytes)
      inputs.insert(load.buffer);
  }
  return {inputs.begin(), inputs.end()};
}

double streamed_bytes(const Schedule& schedule, const Kernel& kernel) {
  double bytes = 0;
  for (const Address& stream : streams_of(schedule, Dataflow(schedule, kernel)))
    bytes += stream_bytes(schedule, kernel, stream, schedule.domain.typical);
  return bytes;
}

}  // namespace

void read_ahead(Schedule& schedule, size_t k, Chooser& choose) {
  constexpr i64 kManyBlocksAnSm = 32;  // With fewer, most blocks start at once and none is ahead.
  Kernel& kernel = schedule.kernels[k];
  const bool applies = kernel.longest_run && !kernel.kept.axes.empty() &&
                       schedule.target->has_bulk_prefetch() && !schedule.domain.general;
  const std::vector<BufferId> inputs =
      applies ? inputs_in_order(schedule, kernel) : std::vector<BufferId>();
  if (!choose.new_flag(
          "read_ahead", inputs.empty() ? "no blocks go through an input run by run" : "",
          schedule.domain.usually(kernel.kept.grid) >= kManyBlocksAnSm * schedule.target->sm_count))
    return;
  const auto lead =
      static_cast<double>(choose.one_of("ahead_num", powers_of_two(1024, 8192), 2048) << 10);
  const auto blocks = static_cast<double>(schedule.domain.usually(kernel.kept.grid));
  kernel.ahead = {
      1 + static_cast<i64>(blocks * lead / std::max(2 * lead, streamed_bytes(schedule, kernel))),
      inputs};
}

}  // namespace redtune
