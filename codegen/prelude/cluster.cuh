// Putting the states of a cluster's blocks together, through their shared memory. They are posted
// to mbarriers, since a cluster barrier would fence all of the GPU's memory.
#pragma once

namespace rt {

/// Each combine has its own, just before its scratch.
DEV u64* mbarrier_of(void* scratch) { return static_cast<u64*>(scratch) - 1; }

/// The first thing that a block does. It takes the offset of each combine's scratch.
template <class... Offsets> DEV void join_cluster(Offsets... scratch) {
  if (threadIdx.x == 0) (mbarrier_init(mbarrier_of(shared_at<u8>(scratch))), ...);
  cluster_announce();
}

/// Writes `state` where block `peer` has `to`.
template <class State> DEV void post(const State& state, State* to, u64* mbarrier, int peer) {
  const auto words = bit_cast<Array<u32, sizeof(State) / 4>>(state);
  UNROLL for (int w = 0; w < words.kSize; ++w)
    st_async(words[w], reinterpret_cast<u32*>(to) + w, mbarrier, peer);
}

/// Returns whether this block now holds the cluster's states: all do if `Broadcast`, else the
/// first. `First` marks the first combine since join_cluster().
template <class Team, int Blocks, bool First, bool Broadcast, class State, int N>
DEV bool combine_cluster(Array<State, N>& states, State* scratch) {
  constexpr int kSlots = N * Team::kRows, kReceivers = Broadcast ? Blocks : 1;
  State* const parts = scratch + Team::kWarps * kSlots;
  State* const own = parts + blockIdx.y * kSlots;
  u64* const mbarrier = mbarrier_of(scratch);
  if constexpr (Team::kRowsFastest) {
    combine_warp<Team>(states);
    publish_warps<Team>(states, scratch);
    if (First) cluster_await_peers();
    for (int slot = Team::thread(); slot < kSlots; slot += Team::kThreads) {
      const State state = merge_pairwise<Team::kWarps>(scratch + slot, kSlots);
      UNROLL for (int peer = 0; peer < kReceivers; ++peer)
        post(state, own + slot, mbarrier, peer);
    }
  } else {
    combine_block<Team>(states, scratch);
    if (First) cluster_await_peers();
    for (int peer = Team::lane(); peer < kReceivers; peer += Team::kLanes) {
      UNROLL for (int i = 0; i < N; ++i)
        post(states[i], own + i * Team::kRows + Team::row(), mbarrier, peer);
    }
  }
  if (!Broadcast && blockIdx.y != 0) return false;
  if (Team::thread() == 0) mbarrier_expect_tx(mbarrier, Blocks * kSlots * sizeof(State));
  mbarrier_wait(mbarrier);
  merge_parts<Team, Blocks>(states, parts);
  return true;
}

/// For a scan of which each block has one tile. `First` is as above.
template <int Blocks, bool First> struct EarlierPeers {
  u8* scratch;

  template <class Team, class Op, class T, int C, class Threads>
  DEV Array<T, C> before(Array<T, C> own, Threads&) const {
    constexpr int kSlots = C * Team::kRows;
    const int block = blockIdx.y;
    T* const totals = reinterpret_cast<T*>(scratch) + Team::row();
    u64* const mbarrier = mbarrier_of(scratch);
    if (First) cluster_await_peers();
    for (int peer = block + 1 + Team::lane(); peer < Blocks; peer += Team::kLanes) {
      UNROLL for (int c = 0; c < C; ++c)
        post(own[c], totals + block * kSlots + c * Team::kRows, mbarrier, peer);
    }
    if (Team::thread() == 0) mbarrier_expect_tx(mbarrier, block * kSlots * sizeof(T));
    mbarrier_wait(mbarrier);
    Array<T, C> earlier;
    UNROLL for (int c = 0; c < C; ++c) {
      earlier[c] = Op::template identity<T>();
      UNROLL for (int peer = 0; peer < Blocks - 1; ++peer)
        if (peer < block)
          earlier[c] = Op::apply(earlier[c], totals[peer * kSlots + c * Team::kRows]);
    }
    return earlier;
  }
};

}  // namespace rt
