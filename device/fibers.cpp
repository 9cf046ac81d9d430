#include "device/fibers.h"

#include <boost/context/detail/fcontext.hpp>
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "ir/cpu_abi.h"
#include "support/error.h"

namespace redtune {
namespace {

// Boost's bare switch, since a fiber that is stuck in generated code cannot be unwound.
namespace context = boost::context::detail;

constexpr unsigned kWarp = 32;
constexpr unsigned char kPoison = 0xFF;

/// A cooperative grid may have 270,000 threads, whose stacks must fit in the address space.
size_t stack_bytes_for(size_t fibers) { return fibers > (1 << 14) ? 32 << 10 : 128 << 10; }

struct Fiber {
  context::fcontext_t resume = nullptr;
  unsigned rank = 0;
  unsigned thread = 0;
  unsigned word = 0;    ///< Offered to a shuffle, then received from it.
  unsigned source = 0;  ///< The lane that it wants to hear from.
  unsigned mask = 0;    ///< Of the shuffle that it waits in.
  bool has_met_peers = false;
  const unsigned long long* counter = nullptr;  ///< That it waits to see at zero.
  const unsigned* arrivals = nullptr;           ///< That it waits to see at the grid's height.
};

struct Block {
  struct alignas(16) Line {
    std::array<unsigned char, 16> bytes;
  };

  std::vector<Line> shared;
  std::vector<Fiber*> at_barrier;
  std::vector<unsigned> in_shuffle;  ///< A mask for each warp.
  unsigned running = 0;
  unsigned awaited = 0;  ///< By a barrier.

  unsigned char* memory() { return shared[0].bytes.data(); }
};

class FiberMachine final : public CpuMachine {
 public:
  FiberMachine(const KernelCall& call, const Allocations& allocations, std::mt19937_64& random)
      : call_(call),
        allocations_(allocations),
        random_(random),
        together_(call.cooperative ? call.grid_y : call.cluster),
        fibers_(size_t{call.threads} * together_),
        blocks_(together_),
        stack_bytes_(stack_bytes_for(fibers_.size())),
        stacks_(new char[fibers_.size() * stack_bytes_]) {
    grid = {call.grid_x, call.grid_y};
  }
  FiberMachine(const FiberMachine&) = delete;
  FiberMachine& operator=(const FiberMachine&) = delete;
  ~FiberMachine() { ASAN_UNPOISON_MEMORY_REGION(stacks_.get(), fibers_.size() * stack_bytes_); }

  void run() {
    std::vector<size_t> order(size_t{grid.x} * (grid.y / together_));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    for (size_t i = 0; i < fibers_.size(); ++i) {
      fibers_[i] = {context::make_fcontext(&stacks_[i * stack_bytes_] + stack_bytes_, stack_bytes_,
                                           &FiberMachine::start),
                    static_cast<unsigned>(i / call_.threads),
                    static_cast<unsigned>(i % call_.threads)};
    }
    for (const size_t cluster : order) run_cluster(cluster % grid.x, cluster / grid.x * together_);
  }

  void sync_block() override {
    Block& own = blocks_[current_->rank];
    own.at_barrier.push_back(current_);
    if (own.at_barrier.size() == own.awaited) release(own.at_barrier);
    pause();
  }

  void leave_barriers() override {
    Block& own = blocks_[current_->rank];
    if (own.at_barrier.size() == --own.awaited) release(own.at_barrier);
  }

  void cluster_arrive() override {
    if (++cluster_arrivals_ == fibers_.size()) release(at_cluster_barrier_);
  }

  void cluster_wait() override {
    current_->has_met_peers = true;
    if (cluster_arrivals_ == fibers_.size()) return;
    at_cluster_barrier_.push_back(current_);
    pause();
  }

  void* in_peer(void* local, unsigned rank) override {
    if (!current_->has_met_peers)
      fail("a peer's shared memory is used before that block is known to run");
    if (rank >= blocks_.size() || blocks_[rank].running == 0)
      fail("a peer's shared memory is used after that block has ended");
    return blocks_[rank].memory() + (static_cast<unsigned char*>(local) - shared);
  }

  void await_zero(const unsigned long long* counter) override {
    if (*counter == 0) return;
    current_->counter = counter;
    pause();
  }

  void await_arrivals(const unsigned* counter) override {
    if (!call_.cooperative) fail("a grid barrier in a launch that is not cooperative");
    current_->arrivals = counter;
    pause();
  }

  unsigned shuffle(unsigned mask, unsigned word, unsigned source) override {
    Fiber& self = *current_;
    const unsigned lane = self.thread % kWarp;
    if ((mask >> lane & mask >> source & 1) == 0)
      fail("a shuffle's mask leaves out a lane that takes part");
    self.word = word;
    self.source = source;
    self.mask = mask;
    unsigned& arrived = blocks_[self.rank].in_shuffle[self.thread / kWarp];
    arrived |= 1U << lane;
    if ((arrived & mask) == mask && exchange_words({&self - lane, kWarp}, mask)) arrived &= ~mask;
    pause();
    return self.word;
  }

  void check_access(const void* address, unsigned bytes) override {
    if (reinterpret_cast<std::uintptr_t>(address) % bytes != 0) fail("a misaligned access");
    const auto within = [&](const void* start, i64 size) {
      const std::uintptr_t offset =
          reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start);
      return std::cmp_less(offset, size) && std::cmp_less_equal(offset + bytes, size);
    };
    if (within(shared, call_.shared_bytes)) return;
    const auto after = allocations_.upper_bound(static_cast<const char*>(address));
    if (after == allocations_.begin() || !within(std::prev(after)->first, std::prev(after)->second))
      fail("an access outside every buffer");
  }

  /// Never returns: the scheduler throws instead.
  void fail(const char* fault) override {
    fault_ = fault;
    pause();
  }

 private:
  /// A fiber runs the kernel once for each cluster.
  static void start(context::transfer_t from) {
    FiberMachine& self = *static_cast<FiberMachine*>(from.data);
    self.scheduler_ = from.fctx;
    while (true) {
      reinterpret_cast<CpuEntry>(self.call_.kernel)(&self, self.call_.parameters);
      --self.blocks_[self.current_->rank].running;
      self.pause();
    }
  }

  void pause() { scheduler_ = context::jump_fcontext(scheduler_, nullptr).fctx; }

  void release(std::vector<Fiber*>& waiting) {
    ready_.insert(ready_.end(), waiting.begin(), waiting.end());
    waiting.clear();
  }

  /// Returns whether any fiber's counter has reached its goal.
  bool release_counting() {
    for (Fiber& fiber : fibers_) {
      if (fiber.counter != nullptr && *fiber.counter == 0)
        ready_.emplace_back(&fiber)->counter = nullptr;
      if (fiber.arrivals != nullptr && *fiber.arrivals >= together_)
        ready_.emplace_back(&fiber)->arrivals = nullptr;
    }
    return !ready_.empty();
  }

  /// Returns false, and does nothing, if some lane of `mask` waits in a shuffle of other lanes.
  bool exchange_words(std::span<Fiber> warp, unsigned mask) {
    std::array<unsigned, kWarp> offered{};
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      if ((mask >> lane & 1) != 0 && warp[lane].mask != mask) return false;
      offered[lane] = warp[lane].word;
    }
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      if ((mask >> lane & 1) == 0) continue;
      warp[lane].word = offered[warp[lane].source];
      ready_.push_back(&warp[lane]);
    }
    return true;
  }

  void run_cluster(unsigned x, unsigned first_y) {
    Block::Line poisoned{};
    poisoned.bytes.fill(kPoison);
    for (Block& each : blocks_) {
      each.shared.assign(call_.shared_bytes / sizeof(Block::Line) + kGuardLines, poisoned);
      each.in_shuffle.assign(call_.threads / kWarp, 0);
      each.awaited = each.running = call_.threads;
    }
    cluster_arrivals_ = 0;
    for (Fiber& fiber : fibers_) ready_.emplace_back(&fiber)->has_met_peers = false;

    while (!ready_.empty() || release_counting()) {
      std::swap(ready_[random_() % ready_.size()], ready_.back());
      current_ = ready_.back();
      ready_.pop_back();
      thread = {current_->thread, 0};
      block = {x, first_y + current_->rank};
      shared = blocks_[current_->rank].memory();
      current_->resume = context::jump_fcontext(current_->resume, this).fctx;
      if (fault_ != nullptr)
        throw WorkError("{} in thread {} of block ({}, {})", fault_, thread.x, block.x, block.y);
    }
    for (Block& each : blocks_) {
      if (each.running > 0)
        throw WorkError("block ({}, {}) is stuck at a barrier or shuffle", x, first_y);
      const std::span<unsigned char> all(each.memory(), each.shared.size() * sizeof(Block::Line));
      if (std::ranges::any_of(all.subspan(call_.shared_bytes),
                              [](unsigned char byte) { return byte != kPoison; })) {
        throw WorkError("block ({}, {}) wrote past its shared memory", x, first_y);
      }
    }
  }

  static constexpr size_t kGuardLines = 16;

  const KernelCall& call_;
  const Allocations& allocations_;
  std::mt19937_64& random_;
  unsigned together_;  ///< Blocks along y that run at once.
  std::vector<Fiber> fibers_;
  std::vector<Block> blocks_;
  size_t stack_bytes_;
  std::unique_ptr<char[]> stacks_;  ///< A vector would touch every page.
  std::vector<Fiber*> ready_;
  std::vector<Fiber*> at_cluster_barrier_;
  size_t cluster_arrivals_ = 0;
  Fiber* current_ = nullptr;
  context::fcontext_t scheduler_ = nullptr;
  const char* fault_ = nullptr;
};

}  // namespace

void run_grid(const KernelCall& call, const Allocations& allocations, std::mt19937_64& random) {
  FiberMachine(call, allocations, random).run();
}

}  // namespace redtune
