// Worker processes: this same program, started afresh, since CUDA does not survive a fork and a
// faulty kernel ruins its process. Requests and replies are CBOR over a socket.
#pragma once

#include <nlohmann/json.hpp>
#include <sys/types.h>

#include <chrono>
#include <functional>

#include "support/error.h"

namespace redtune {

using Message = nlohmann::json;

Message::binary_t as_binary(std::string_view bytes);
std::string bytes_of(const Message& binary);

/// The worker ended or stopped answering. The next call starts another.
class WorkerLost : public WorkError {
 public:
  WorkerLost(bool timed_out, const std::string& why)
      : WorkError("{}", why), timed_out_(timed_out) {}
  bool timed_out() const { return timed_out_; }

 private:
  bool timed_out_;
};

class Worker {
 public:
  /// Runs `program worker ROLE` when first called.
  Worker(std::string program, std::string role)
      : program_(std::move(program)), role_(std::move(role)) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  bool is_running() const { return socket_ >= 0; }
  /// An exception in the worker arrives here as a WorkError.
  Message call(const Message& request, std::chrono::milliseconds timeout);
  void stop();

 private:
  void start();

  std::string program_;
  std::string role_;
  pid_t pid_ = -1;
  int socket_ = -1;
};

/// The worker's side. It ends the process as soon as the parent is gone, even in mid-request.
[[noreturn]] void serve(const std::function<Message(const Message&)>& answer);

}  // namespace redtune
