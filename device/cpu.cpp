#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <utility>

#include "device/fibers.h"
#include "device/shared_library.h"
#include "support/file.h"

namespace redtune {
namespace {

class HostBinary final : public Binary {
 public:
  explicit HostBinary(std::string_view bytes) : library_(saved(bytes)) {
    if (!library_)
      throw WorkError("cannot load a kernel for the CPU back end: {}",
                      dlerror());  // NOLINT(concurrency-mt-unsafe)
  }

  void* kernel(const Launch& launch) override {
    return library_.find<void*>("cpu_" + launch.kernel);
  }

 private:
  std::string saved(std::string_view bytes) const {
    write_file(folder_ / "kernels.so", bytes);
    return folder_ / "kernels.so";
  }

  TemporaryFolder folder_;
  SharedLibrary library_;
};

class Cpu final : public Device {
 public:
  Cpu(Target target, u64 seed) : target_(std::move(target)), random_(seed) {}

  Backend backend() const override { return Backend::Cpu; }
  const Target& target() const override { return target_; }
  std::unique_ptr<Binary> load(std::string_view bytes) override {
    return std::make_unique<HostBinary>(bytes);
  }

  void launch(const KernelCall& call) override {
    if (call.grid_y > kMaxGridY || call.grid_y % call.cluster != 0 || !holds_together(call, true) ||
        call.shared_bytes > target_.shared_per_block) {
      throw WorkError("the launch exceeds the limits of {}", target_.name);
    }
    run_grid(call, allocations_, random_);
  }

  bool holds_together(const KernelCall& call, bool /*whole*/) override {
    if (!call.cooperative) return std::cmp_less_equal(call.cluster, target_.max_cluster);
    const i64 per_sm = std::min<i64>({target_.blocks_per_sm, target_.threads_per_sm / call.threads,
                                      target_.shared_per_sm / std::max<i64>(1, call.shared_bytes)});
    return per_sm * target_.sm_count >= i64{call.grid_x} * call.grid_y;
  }
  bool has_whole_device(void* /*stream*/) override { return true; }

  std::shared_ptr<char> snapshot(const char* from, i64 bytes, void* /*stream*/) override {
    std::shared_ptr<char> made = allocate(bytes, reinterpret_cast<i64>(from) % kAlignment);
    copy(made.get(), from, bytes);
    return made;
  }

  void* stream() override { return nullptr; }

  std::shared_ptr<char> allocate(i64 bytes, i64 offset) override {
    auto* base = static_cast<char*>(
        std::aligned_alloc(kAlignment, round_up(bytes + offset + 1, kAlignment)));
    if (base == nullptr) throw OutOfMemory("out of memory: {} more bytes do not fit", bytes);
    allocations_[base + offset] = bytes;
    return {base + offset, [this, base](char* start) {
              allocations_.erase(start);
              std::free(base);
            }};
  }

  void fill(void* to, unsigned char byte, i64 bytes) override {
    std::fill_n(static_cast<unsigned char*>(to), bytes, byte);
  }
  void copy(void* to, const void* from, i64 bytes) override {
    std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
  }
  void synchronize() override {}

  Replay record(const std::function<void()>& launches) override {
    return [launches] {
      const auto start = std::chrono::steady_clock::now();
      launches();
      return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
          .count();
    };
  }

  std::shared_ptr<void> borrow(std::vector<Range> regions) {
    const Allocations own = allocations_;
    std::ranges::sort(regions, {}, &Range::low);
    // Views may overlap, and the table of allocations must not.
    for (size_t i = 0; i < regions.size();) {
      Range whole = regions[i];
      while (++i < regions.size() && regions[i].low <= whole.high)
        whole.high = std::max(whole.high, regions[i].high);
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      allocations_[reinterpret_cast<const char*>(whole.low)] = whole.high - whole.low + 1;
    }
    return {this, [this, own](void*) { allocations_ = own; }};
  }

 private:
  static constexpr i64 kAlignment = 256;

  Target target_;
  std::mt19937_64 random_;
  Allocations allocations_;
};

}  // namespace

std::shared_ptr<void> lend_to_cpu(Device& cpu, std::vector<Range> regions) {
  return dynamic_cast<Cpu&>(cpu).borrow(std::move(regions));
}

std::unique_ptr<Device> open_cpu(Target target, u64 seed) {
  return std::make_unique<Cpu>(std::move(target), seed);
}

}  // namespace redtune
