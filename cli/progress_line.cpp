#include "cli/progress_line.h"

#include <unistd.h>

#include "cli/common.h"

namespace redtune {

ProgressLine::ProgressLine(Progress& progress, size_t workloads)
    : progress_(progress),
      workloads_(workloads),
      terminal_(isatty(STDERR_FILENO) != 0),
      ticker_([this](const std::stop_token& stop) { tick(stop); }) {
  progress_.warn = [this](const std::string& message) {
    const std::scoped_lock lock(mutex_);
    clear();
    print_warning(message);
  };
}

ProgressLine::~ProgressLine() {
  ticker_ = {};
  clear();
  progress_.warn = ignore_warning;
}

void ProgressLine::clear() const {
  if (terminal_) std::fputs("\r\x1b[K", stderr);
}

void ProgressLine::finished(const std::string& workload, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  clear();
  const bool again = !finished_.insert(workload).second;
  fmt::print(stderr, "[{}/{}] {}{}\n", finished_.size(), workloads_, message,
             again ? ", with spare time" : "");
}

void ProgressLine::tick(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, stop, std::chrono::milliseconds(100),
                         [&] { return stop.stop_requested(); })) {
    clear();
    if (terminal_)
      fmt::print(stderr, "[{}/{}] {} trials, {} failed, {:.0f} s", finished_.size(), workloads_,
                 progress_.trials.load(), progress_.failures.load(), elapsed_s());
  }
}

}  // namespace redtune
