#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "ir/stored/plan.h"
#include "ir/target.h"

namespace redtune {

enum class Backend : std::uint8_t { Gpu, Cpu };

/// Loaded machine code.
class Binary {
 public:
  virtual ~Binary() = default;
  /// A handle to the launch's kernel, made ready for its shared memory and cluster size.
  virtual void* kernel(const Launch& launch) = 0;
};

struct KernelCall {
  void* kernel = nullptr;
  unsigned grid_x = 1;
  unsigned grid_y = 1;
  unsigned threads = 1;
  unsigned cluster = 1;
  unsigned shared_bytes = 0;
  bool early = false;  ///< It may start before the stream's previous kernel has ended.
  void** parameters = nullptr;
  void* stream = nullptr;
  bool cooperative = false;  ///< All of its blocks must run at once.
};

/// Something that runs kernels. Failures throw WorkError.
class Device {
 public:
  virtual ~Device() = default;

  virtual Backend backend() const = 0;
  virtual const Target& target() const = 0;
  virtual std::unique_ptr<Binary> load(std::string_view bytes) = 0;
  /// On a GPU, this and the next three are safe to call from any thread.
  virtual void launch(const KernelCall& call) = 0;

  /// Whether the SMs that serve the call's stream can hold the blocks that must run together: one
  /// cluster, or a cooperative grid. Those of a MIG slice or a green context may be too few. With
  /// `whole`, asks for all the device's SMs instead.
  virtual bool holds_together(const KernelCall& call, bool whole) = 0;
  /// Whether `stream` is known to have all the device's SMs. It is much quicker to ask.
  virtual bool has_whole_device(void* stream) = 0;
  /// A copy of device memory, as far past a 256-byte boundary as the original. It is made, and
  /// later freed, in the order of `stream`.
  virtual std::shared_ptr<char> snapshot(const char* from, i64 bytes, void* stream) = 0;

  // The rest serves redtune's own commands, from one thread, in the order of `stream()`.

  virtual void* stream() = 0;
  /// `bytes` that begin `offset` bytes past a 256-byte boundary. They must not outlive the device.
  virtual std::shared_ptr<char> allocate(i64 bytes, i64 offset) = 0;
  virtual void fill(void* to, unsigned char byte, i64 bytes) = 0;
  /// Either side may be host memory.
  virtual void copy(void* to, const void* from, i64 bytes) = 0;
  virtual void synchronize() = 0;

  /// Runs recorded launches again, and gives their time in microseconds.
  using Replay = std::function<double()>;
  virtual Replay record(const std::function<void()>& launches) = 0;
};

/// How long a GPU keeps the code that it loads.
enum class CodeLifetime : std::uint8_t {
  Binary,   ///< Until its Binary is destroyed, when no launch or graph may still use it.
  Process,  ///< For callers that cannot know when the last launch or graph is gone.
};

/// 0 where there is no driver or no GPU. Throws WorkError if the driver is broken or too old.
int gpu_count();
/// Throws InputError unless this machine has a GPU of that number.
void check_gpu_number(int ordinal);
/// The newest CUDA version that the driver serves, such as `13.0`; empty where no GPU works.
std::string driver_version();
std::unique_ptr<Device> open_gpu(int ordinal, CodeLifetime lifetime = CodeLifetime::Binary);
/// Whether work on a GPU's stream goes into a graph instead of running.
bool is_capturing(void* stream);

/// Runs host builds of generated code, with threads as fibers in an order drawn from `seed`.
/// It checks every address and its alignment, poisons memory, and reports stuck barriers.
std::unique_ptr<Device> open_cpu(Target target, u64 seed);

/// Lets a CPU back end's kernels touch ranges of addresses that it did not allocate, for as long as
/// the result lives.
std::shared_ptr<void> lend_to_cpu(Device& cpu, std::vector<Range> regions);

}  // namespace redtune
