// Compiles sources in the background, in worker processes.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "device/device.h"

namespace redtune {

struct Compiled {
  std::string binary;
  std::string log;       ///< Why there is no binary.
  bool crashed = false;  ///< The compiler gave no answer, as when it is killed for memory.
};

/// Compiles on every core. It uses processes, because NVRTC's threads contend for locks.
class CompilePool {
 public:
  /// `program` is the redtune executable.
  CompilePool(const std::string& program, Backend backend);

  Backend backend() const { return backend_; }
  int size() const { return static_cast<int>(threads_.size()); }
  i64 compiles() const { return compiles_; }

  /// The future throws only if there is no working compiler.
  std::shared_future<Compiled> submit(std::string source, int arch);

 private:
  struct PendingCompile {
    std::string source;
    int arch = 0;
    std::promise<Compiled> result;
  };

  void work(const std::stop_token& stop, const std::string& program);

  Backend backend_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<PendingCompile> queue_;
  std::atomic<i64> compiles_ = 0;
  std::vector<std::jthread> threads_;
};

[[noreturn]] void serve_compiles();

}  // namespace redtune
