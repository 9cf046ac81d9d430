// Threads that sort, scan or follow offsets spend much of their time with no load under way. Asking
// L2 for what comes later keeps memory busy meanwhile, and takes no registers.
#include <algorithm>
#include <set>

#include "ir/schedule/access.h"
#include "ir/schedule/runs.h"
#include "rules/rules.h"

namespace redtune {
namespace {

/// Less is under way all at once anyway.
constexpr double kLeastBytes = 4 << 20;

bool has_blocks_in_memory_order(const Kernel& kernel) {
  if (kernel.longest_run || holds<scans::LookBack>(kernel.scans)) return true;
  return !kernel.kept_fastest() && holds<rows::OneTile>(kernel.rows) &&
         (kernel.swept.grid == 1 || holds<combine::Cluster>(kernel.combine));
}

double usual_bytes(const Schedule& schedule, BufferId buffer) {
  return static_cast<double>(schedule.domain.usually(schedule.buffers[buffer].elements)) *
         size_of(schedule.buffers[buffer].type);
}

/// The dense inputs of which the kernel reads most, and a part of its own in each block.
std::vector<BufferId> inputs_in_order(const Schedule& schedule, const Kernel& kernel) {
  const Loop& outer = kernel.kept.axes.empty() ? kernel.swept : kernel.kept;
  std::set<BufferId> inputs;
  for (const ValueId id : schedule.values_of(kernel, Value::Kind::Load)) {
    const Value& load = schedule.values[id];
    const Argument* input = schedule.argument(load.buffer);
    const Address stream{load.buffer, load.index[0]};
    if (input != nullptr && input->strides == dense_strides(input->shape) && !outer.axes.empty() &&
        moves_along(schedule, stream.offset, outer.axes[0].id) &&
        !uses(along_run(schedule, kernel, stream.offset), Atom::Kind::Data) &&
        2 * stream_bytes(schedule, kernel, stream, schedule.domain.typical) >=
            usual_bytes(schedule, load.buffer))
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
  Kernel& kernel = schedule.kernels[k];
  const bool applies = (kernel.longest_run || kernel.sweeps_in_step()) && !kernel.follows() &&
                       has_blocks_in_memory_order(kernel) && schedule.target->has_bulk_prefetch() &&
                       !schedule.domain.general;
  const std::vector<BufferId> inputs =
      applies ? inputs_in_order(schedule, kernel) : std::vector<BufferId>();
  const double bytes = inputs.empty() ? 0 : streamed_bytes(schedule, kernel);
  if (!choose.new_flag("read_ahead",
                       inputs.empty() ? "no blocks that wait go through an input in order" : "",
                       kernel.longest_run && bytes >= kLeastBytes))
    return;
  const auto lead =
      static_cast<double>(choose.one_of("ahead_num", powers_of_two(512, 32768), 2048) << 10);
  const auto blocks =
      static_cast<double>(schedule.domain.usually(kernel.kept.grid * kernel.swept.grid));
  kernel.ahead = {1 + static_cast<i64>(blocks * lead / std::max(2 * lead, bytes)), inputs};
}

}  // namespace redtune
