// What generated code and the CPU back end know of each other. This text is also put in front of
// the generated code, so it includes nothing.
#pragma once

namespace redtune {

struct CpuIndex {
  unsigned x = 0;
  unsigned y = 0;
};

/// The machine as the running thread sees it.
class CpuMachine {
 public:
  CpuIndex thread;
  CpuIndex block;
  CpuIndex grid;
  unsigned char* shared = nullptr;

  virtual void sync_block() = 0;
  /// The cluster's barrier, which each thread uses once.
  virtual void cluster_arrive() = 0;
  virtual void cluster_wait() = 0;
  virtual void* in_peer(void* local, unsigned rank) = 0;
  /// Returns once other threads have brought the counter to zero.
  virtual void await_zero(const unsigned long long* counter) = 0;
  /// Returns once the counter is at least the grid's height.
  virtual void await_arrivals(const unsigned* counter) = 0;
  /// Returns the `word` of lane `source`, once all lanes of `mask` have offered theirs.
  virtual unsigned shuffle(unsigned mask, unsigned word, unsigned source) = 0;
  /// Stops the launch unless the bytes are aligned to their count and lie inside one buffer.
  virtual void check_access(const void* address, unsigned bytes) = 0;
  /// Stops the launch.
  virtual void fail(const char* fault) = 0;
  /// The block's later barriers do not wait for this thread.
  virtual void leave_barriers() = 0;

 protected:
  ~CpuMachine() = default;
};

using CpuEntry = void (*)(CpuMachine* machine, void* const* parameters);

}  // namespace redtune
