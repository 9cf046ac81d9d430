// Several kernels in one launch: its blocks are dealt out to them, or run one after the other.
#pragma once

namespace rt {

/// Each kernel gets its blocks evenly spread over the launch. All of them then move through memory
/// at one pace, and what two of them read comes from DRAM only once.
struct Dealer {
  u32 left;  ///< Blocks of the kernels that have not asked yet.
  u32 block = blockIdx.x;

  /// Whether this block is one of the next kernel's `share`. If so, `block` is its number there.
  DEV bool deals(u32 share) {
    const u32 before = u64(block) * share / left;
    const bool dealt = (u64(block) + 1) * share / left > before;
    block = dealt ? before : block - before;
    left -= share;
    return dealt;
  }
};

/// Shows the block what it has stored, and tells whether the next kernel needs this thread.
template <int Threads> DEV bool goes_on() {
  sync_block();
  if (threadIdx.x >= Threads) leave_barriers();
  return threadIdx.x < Threads;
}

/// A temporary of which only this block's `Elements` exist, in shared memory. They are aligned as
/// in the whole, which takes up to 16 more bytes.
template <class T, int Elements> DEV T* own_stretch(int offset) {
  constexpr u64 kPerVector = 16 / sizeof(T);
  return shared_at<T>(offset) - u64(blockIdx.x) * Elements / kPerVector * kPerVector;
}

}  // namespace rt
