#include "measure/reference/task_runner.h"

#include <algorithm>
#include <array>

#include "device/compilers.h"
#include "support/error.h"

namespace redtune {

TaskCode reference_sources() {
  // clang-format off
  const std::string_view headers =
#include "embedded/vocabulary.h.inc"
#include "embedded/number.h.inc"
#include "embedded/pointwise.h.inc"
#include "embedded/accumulator.h.inc"
#include "embedded/tasks.h.inc"
#include "embedded/range_tasks.h.inc"
#include "embedded/chain_task.h.inc"
#include "embedded/timing_tasks.h.inc"
      ;
  // clang-format on
  TaskCode sources;
  for (const char* name :
       {"MapTask", "ReduceTask", "RangeTask", "RankTask", "ChainTask", "FillTask", "CompareTask",
        "BitsTask", "StreamTask", "EvictTask", "WatchTask"})
    sources[name] =
        fmt::format("{}namespace redtune::reference {{ TASK_KERNEL({}) }}\n", headers, name);
  return sources;
}

TaskCode compile_reference(const Device& device) {
  TaskCode code = device.backend() == Backend::Gpu ? reference_sources() : TaskCode();
  for (auto& [name, text] : code) text = compile_cubin(text, device.target().arch);
  return code;
}

TaskRunner::TaskRunner(Device& device, const TaskCode& cubins) : device_(device) {
  for (const auto& [name, cubin] : cubins) binaries_[name] = device.load(cubin);
}

void TaskRunner::launch(const std::string& name, const void* task, i64 count) {
  constexpr i64 kThreads = 256;
  constexpr i64 kMostBlocks = 1 << 16;
  if (count == 0) return;
  std::array<void*, 2> parameters = {const_cast<void*>(task), &count};
  device_.launch({.kernel = binaries_.at(name)->kernel({"run_" + name}),
                  .grid_x = static_cast<unsigned>(std::min(ceil_div(count, kThreads), kMostBlocks)),
                  .threads = kThreads,
                  .parameters = parameters.data(),
                  .stream = device_.stream()});
}

void TaskRunner::evict_l2() {
  using reference::Line;
  if (!on_gpu()) return;
  const i64 bytes = std::max<i64>(6 * device_.target().l2_bytes, 64 << 20);
  if (!eviction_) {
    eviction_ = device_.allocate(bytes, 0);
    device_.fill(eviction_.get(), 1, bytes);
  }
  run("EvictTask", reference::EvictTask{reinterpret_cast<Line*>(eviction_.get())},
      bytes / static_cast<i64>(sizeof(Line)));
}

bool TaskRunner::is_shared(double watch_us) {
  using reference::Bits;
  constexpr double kSliver = 0.02;
  if (!on_gpu()) return false;
  Bits lost_ns = 0;
  const std::shared_ptr<char> result = device_.allocate(sizeof(lost_ns), 0);
  const reference::WatchTask task{static_cast<Bits>(1000 * watch_us),
                                  reinterpret_cast<Bits*>(result.get())};
  launch("WatchTask", &task, 1);
  device_.copy(&lost_ns, result.get(), sizeof(lost_ns));
  device_.synchronize();
  return static_cast<double>(lost_ns) > kSliver * static_cast<double>(task.duration_ns);
}

}  // namespace redtune
