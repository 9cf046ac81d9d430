// Reports a running `tune` on standard error.
#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "search/options.h"

namespace redtune {

/// Prints a line for each warning and finished workload and, on a terminal, a running count below
/// them.
class ProgressLine {
 public:
  ProgressLine(Progress& progress, size_t workloads);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void finished(const std::string& workload, const std::string& message);
  double elapsed_s() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  void tick(const std::stop_token& stop);
  void clear() const;

  Progress& progress_;
  size_t workloads_;
  std::set<std::string> finished_;
  bool terminal_;
  Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::jthread ticker_;
};

}  // namespace redtune
