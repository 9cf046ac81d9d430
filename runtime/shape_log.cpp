#include "runtime/shape_log.h"

#include <fcntl.h>
#include <unistd.h>

#include "ir/stored/json.h"
#include "support/error.h"

namespace redtune {

void ShapeCounts::count(const i64* dims) {
  constexpr size_t kProbes = 32;
  u64 key = 0;
  for (size_t d = 0; d < dim_count_; ++d) {
    key = (key + static_cast<u64>(dims[d]) + 1) * 0x9E3779B97F4A7C15;
    key ^= key >> 29;
  }
  key |= u64{1} << 63;
  for (size_t probe = 0; probe < kProbes; ++probe) {
    Slot& slot = slots_[(key + probe) % kSlots];
    u64 held = slot.key.load(std::memory_order_relaxed);
    if (held == 0 && slot.key.compare_exchange_strong(held, key)) {
      std::copy_n(dims, dim_count_, slot.dims.begin());
      slot.filled.store(true, std::memory_order_release);
    } else if (held != key) {
      continue;
    }
    slot.count.fetch_add(1, std::memory_order_relaxed);
    return;
  }
}

std::vector<std::pair<Point, u64>> ShapeCounts::drain() {
  std::vector<std::pair<Point, u64>> counts;
  for (Slot& slot : slots_) {
    const u64 count = slot.filled.load(std::memory_order_acquire) ? slot.count.exchange(0) : 0;
    if (count > 0)
      counts.emplace_back(Point(slot.dims.begin(), slot.dims.begin() + dim_count_), count);
  }
  return counts;
}

ShapeLog::ShapeLog(const std::filesystem::path& path)
    : file_(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666)) {
  if (file_ < 0) throw InputError("cannot write {}, which REDTUNE_RECORD names", path.string());
  writer_ = std::jthread([this](const std::stop_token& stop) {
    constexpr std::chrono::seconds kInterval(2);
    std::unique_lock lock(mutex_);
    for (bool last = false; !last; write())
      last = wake_.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); });
  });
}

ShapeLog::~ShapeLog() {
  writer_.request_stop();
  writer_.join();
  close(file_);
}

ShapeCounts& ShapeLog::counts_for(const std::string& workload, const Signature& signature) {
  const std::scoped_lock lock(mutex_);
  return watched_.emplace_back(Watched{workload, &signature, ShapeCounts(signature.dims.size())})
      .counts;
}

void ShapeLog::write() {
  std::string lines;
  for (Watched& each : watched_) {
    for (const auto& [point, count] : each.counts.drain()) {
      lines += Json{{"workload", each.workload},
                    {"dims", point_to_json(*each.signature, point)},
                    {"count", count}}
                   .dump() +
               "\n";
    }
  }
  // One append keeps lines whole among processes. A full disk must not stop the application.
  if (!lines.empty() && ::write(file_, lines.data(), lines.size()) != std::ssize(lines)) {
    static_cast<void>(
        std::fputs("redtune: cannot append to the file that REDTUNE_RECORD names\n", stderr));
  }
}

}  // namespace redtune
