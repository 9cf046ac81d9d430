// Counts the shapes that an application launches, for `tune --shapes` to weight its buckets by.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <list>
#include <mutex>
#include <thread>

#include "ir/signature.h"

namespace redtune {

/// A fixed hash table that launches update without locks or allocation.
class ShapeCounts {
 public:
  explicit ShapeCounts(size_t dim_count) : dim_count_(dim_count), slots_(kSlots) {}

  /// Once the table is crowded, shapes that it has not seen before are dropped.
  void count(const i64* dims);
  /// The counts since the last call.
  std::vector<std::pair<Point, u64>> drain();

 private:
  static constexpr size_t kSlots = 1 << 14;

  struct Slot {
    std::atomic<u64> key = 0;
    std::atomic<bool> filled = false;
    std::atomic<u64> count = 0;
    std::array<i64, kMaxDims> dims{};
  };

  size_t dim_count_;
  std::vector<Slot> slots_;
};

/// Appends counts to a file of JSON lines, from a thread of its own and once more when destroyed.
/// Several processes may share the file.
class ShapeLog {
 public:
  explicit ShapeLog(const std::filesystem::path& path);
  ShapeLog(const ShapeLog&) = delete;
  ShapeLog& operator=(const ShapeLog&) = delete;
  ~ShapeLog();

  /// The signature must outlive the log.
  ShapeCounts& counts_for(const std::string& workload, const Signature& signature);

 private:
  struct Watched {
    std::string workload;
    const Signature* signature;
    ShapeCounts counts;
  };

  void write();

  int file_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::list<Watched> watched_;
  std::jthread writer_;
};

}  // namespace redtune
