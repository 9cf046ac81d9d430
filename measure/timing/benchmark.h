// The data, reference results and timing loop for the kernels of one shape.
#pragma once

#include <deque>

#include "measure/reference/expected.h"
#include "measure/timing/sampling.h"
#include "runtime/launcher.h"

namespace redtune {

/// A workspace as a caller must provide it: counters zeroed once, and the rest undefined.
class CheckedWorkspace {
 public:
  explicit CheckedWorkspace(Device& device) : device_(device) {}

  /// Grows as needed, and poisons everything past the counters.
  void prepare(size_t bytes);
  Call call(const Point& point, const Arguments& arguments) const;
  /// Whether the counters are all zero. If not, it zeroes them.
  bool was_left_clean();

 private:
  Device& device_;
  std::shared_ptr<char> memory_;
  size_t bytes_ = 0;
};

/// Checks and times kernels of one workload at one point.
class Benchmark {
 public:
  /// The name of the timing method, as trials record it.
  static constexpr const char* kMethod = "graph-rotation-1";

  /// Computes the reference for each pattern of data. See Arguments for `shift`.
  Benchmark(TaskRunner& tasks, Workload workload, Point point, i64 shift = 0,
            const std::vector<reference::Data>& patterns = {
                reference::Data::Integers, reference::Data::Level, reference::Data::Normal});

  const Workload& workload() const { return workload_; }
  i64 bytes() const { return workload_.signature.bytes_at(point_); }

  /// What the kernels get wrong; empty if nothing.
  std::string check(const Launcher& launcher);

  /// Makes the copies of the data that `time` needs, unless they are there.
  void prepare_rotation();

  /// The median time of one launch of each, in microseconds. A graph launches on separate copies of
  /// the data in turn, with L2 emptied before each replay, and the launchers take turns.
  /// See Sampling for `hopeless_us`.
  std::vector<double> time(const std::vector<const Launcher*>& launchers, int replays,
                           double hopeless_us);

  /// The same for parts of the plan that `time` has just run, which left what they read.
  std::vector<double> time_parts(const std::vector<const Launcher*>& parts, int replays);

  /// The time, by the same method, of a kernel that only reads and writes as many bytes.
  double floor_us();

 private:
  i64 copies() const;
  /// Each function launches on the copy whose number it is given.
  using Launches = std::vector<std::function<void(size_t)>>;
  Launches on_copies(const std::vector<const Launcher*>& launchers);
  std::vector<double> time_rotation(const Launches& launches, Sampling sampling);

  struct Case {
    Arguments arguments;
    std::optional<Arguments> original;  ///< Of inputs that launches overwrite.
    std::unique_ptr<Expected> expected;

    const Arguments& inputs() const { return original ? *original : arguments; }
  };

  TaskRunner& tasks_;
  Device& device_;
  Watch watch_;
  Workload workload_;
  Point point_;
  i64 shift_;
  CheckedWorkspace workspace_;
  std::deque<Case> cases_;
  std::deque<Arguments> rotation_;
};

}  // namespace redtune
