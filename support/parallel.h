// A parallel loop over a range of numbers.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <vector>

namespace redtune {

/// Calls `work` with each number below `count`, on up to `threads` threads. The calls begin in
/// order. After an exception no more calls begin, and it is thrown again here.
inline void for_each_in_parallel(size_t count, size_t threads,
                                 const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&] {
    try {
      for (size_t i = next++; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> running;
  while (running.size() < std::min(threads, count))
    running.push_back(std::async(std::launch::async, drain));
  for (std::future<void>& thread : running) thread.get();
}

}  // namespace redtune
