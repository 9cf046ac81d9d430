#pragma once

#include <map>

#include "device/device.h"
#include "measure/reference/chain_task.h"
#include "measure/reference/range_tasks.h"
#include "measure/reference/timing_tasks.h"

namespace redtune {

/// A source or a cubin for each of the reference's tasks, by its name. They compile apart, since
/// nothing can be timed before the last one is done.
using TaskCode = std::map<std::string, std::string, std::less<>>;

TaskCode reference_sources();
/// Compiles them in this process. There is nothing to compile for the CPU back end.
TaskCode compile_reference(const Device& device);

/// Runs the reference's tasks where the device's memory is.
class TaskRunner {
 public:
  TaskRunner(Device& device, const TaskCode& cubins);

  Device& device() const { return device_; }

  void run(const reference::MapTask& task, i64 count) { run("MapTask", task, count); }
  void run(const reference::ReduceTask& task, i64 count) { run("ReduceTask", task, count); }
  void run(const reference::RangeTask& task, i64 count) { run("RangeTask", task, count); }
  void run(const reference::RankTask& task, i64 count) { run("RankTask", task, count); }
  void run(const reference::ChainTask& task, i64 count) { run("ChainTask", task, count); }
  void run(const reference::FillTask& task, i64 count) { run("FillTask", task, count); }
  void run(const reference::CompareTask& task, i64 count) { run("CompareTask", task, count); }
  void run(const reference::BitsTask& task, i64 count) { run("BitsTask", task, count); }
  void run(const reference::StreamTask& task, i64 count) { run("StreamTask", task, count); }

  /// Also keeps the GPU busy for long enough to hide the start of whatever is launched next.
  void evict_l2();

  /// Whether other processes take more than a sliver of the GPU's next so many microseconds.
  bool is_shared(double watch_us);

 private:
  template <class Task>
  void run(const char* name, const Task& task, i64 count) {
    if (on_gpu()) {
      launch(name, &task, count);
    } else {
      for (i64 i = 0; i < count; ++i) task(i);
    }
  }
  bool on_gpu() const { return !binaries_.empty(); }
  void launch(const std::string& name, const void* task, i64 count);

  Device& device_;
  std::map<std::string, std::unique_ptr<Binary>> binaries_;
  std::shared_ptr<char> eviction_;
};

}  // namespace redtune
