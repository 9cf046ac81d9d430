// Ctrl-C and SIGTERM during `tune`.
#pragma once

#include <thread>

#include "database/database.h"

namespace redtune {

/// While it lives, either signal stores the queued trials and ends the process with status 1.
///
/// It waits for no search, compile or measurement, since any of them may take minutes. Nothing else
/// needs cleaning up: the database holds all of a job's state, and workers end with their parent.
class InterruptionGuard {
 public:
  explicit InterruptionGuard(Database& database);
  InterruptionGuard(const InterruptionGuard&) = delete;
  InterruptionGuard& operator=(const InterruptionGuard&) = delete;
  ~InterruptionGuard();

 private:
  std::jthread watcher_;
};

}  // namespace redtune
