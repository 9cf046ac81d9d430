#include "cli/interruption.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "support/error.h"

namespace redtune {
namespace {

std::atomic<bool> signalled = false;  // A signal handler can reach nothing but a global.

/// A second signal ends the process at once, even if another process has locked the database.
void on_signal(int number) {
  signalled = true;
  std::signal(number, SIG_DFL);
}

[[noreturn]] void exit_with(const char* message) {
  std::fflush(stdout);
  fmt::print(stderr, "{}redtune: {}\n", isatty(STDERR_FILENO) != 0 ? "\n" : "", message);
  _exit(EXIT_FAILURE);
}

[[noreturn]] void save_and_exit(Database& database) {
  try {
    [[maybe_unused]] const auto frozen = database.freeze();
    exit_with("interrupted; the trials so far are stored, and the same command resumes");
  } catch (const Error& error) {
    exit_with(error.what());
  }
}

}  // namespace

InterruptionGuard::InterruptionGuard(Database& database)
    : watcher_([&database](const std::stop_token& stop) {
        constexpr std::chrono::milliseconds kInterval(20);
        while (!signalled && !stop.stop_requested()) std::this_thread::sleep_for(kInterval);
        if (signalled) save_and_exit(database);
      }) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, on_signal);
}

InterruptionGuard::~InterruptionGuard() {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
}

}  // namespace redtune
