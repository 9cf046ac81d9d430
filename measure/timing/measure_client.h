// The tuner's connection to the worker process that runs kernels.
#pragma once

#include <limits>
#include <map>

#include "ir/stored/trial_status.h"
#include "ir/workload.h"
#include "measure/compile/compile_pool.h"
#include "measure/process.h"
#include "measure/timing/sampling.h"

namespace redtune {

struct CompiledPlan {
  Plan plan;
  std::vector<std::string> binaries;  ///< One for all launches, or one for each.
};

struct Measurement {
  TrialStatus status = TrialStatus::Ok;
  std::string message = {};
  std::vector<double> times_us = {};
  std::vector<double> parts_us = {};  ///< Empty where the whole is far too slow to learn from.
};

/// What to do with some kernels at one point.
struct Experiment {
  Point point;
  std::vector<CompiledPlan> kernels;
  int replays = 0;  ///< With none, they are only checked.
  double hopeless_us = std::numeric_limits<double>::max();
  i64 shift = 0;  ///< Elements by which to misalign every tensor.
  /// For a single plan: the lengths of runs of its launches, each to be timed by itself as well.
  std::vector<size_t> parts = {};
};

/// Checks and times kernels on one GPU, in a worker process that they may crash or hang.
/// Threads take turns.
class MeasureClient {
 public:
  /// The worker keeps the data and reference results of this many large shapes, and as many small.
  static constexpr size_t kBenchmarks = 10;

  struct Settings {
    std::string program;  ///< The redtune executable.
    int device = 0;
    Target cpu_target = {};  ///< What the CPU back end stands in for.
    std::chrono::milliseconds timeout = std::chrono::seconds(20);
    /// How long to wait for another process to leave the GPU.
    std::chrono::milliseconds patience = std::chrono::seconds(30);
  };

  MeasureClient(Settings settings, CompilePool& compilers);

  const Target& target() const { return target_; }
  /// Returns once the reference's kernels have compiled.
  void await_reference() const;
  /// Throws only for what no other kernel could mend, such as arguments that do not fit the GPU.
  Measurement measure(const Workload& workload, const Experiment& experiment);

  /// See Benchmark::floor_us. Nothing if it stays disturbed.
  std::optional<double> floor_us(const Workload& workload, const Point& point);

 private:
  void open();
  /// Has the worker make the data and the reference's results, unless it still holds them.
  void set_up(const Workload& workload, const Point& point, i64 shift, bool timed);
  /// Repeats the request while another process disturbs it, and patience lasts.
  Message call_patiently(const Message& request, std::chrono::milliseconds timeout);

  Settings settings_;
  Patience patience_;
  Backend backend_;
  std::mutex mutex_;
  Worker worker_;
  Target target_;
  std::map<std::string, std::shared_future<Compiled>> reference_;
  bool has_reference_ = false;
};

}  // namespace redtune
