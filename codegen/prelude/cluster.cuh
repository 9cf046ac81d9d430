// Putting the states of a cluster's blocks together, through their shared memory.
#pragma once

namespace rt {

/// Returns whether this block now holds the cluster's states: all do if `Broadcast`, else the first.
/// `First` marks the first combine since cluster_announce().
template <class Team, int Blocks, bool First, bool Broadcast, class State, int N>
DEV bool combine_cluster(Array<State, N>& states, State* scratch) {
  constexpr int kSlots = N * Team::kRows, kReceivers = Broadcast ? Blocks : 1;
  State* const parts = scratch + Team::kWarps * kSlots;
  if constexpr (Team::kRowsFastest) {
    combine_warp<Team>(states);
    publish_warps<Team>(states, scratch);
    if (First) cluster_await_peers();
    for (int slot = Team::thread(); slot < kSlots; slot += Team::kThreads) {
      const State state = merge_pairwise<Team::kWarps>(scratch + slot, kSlots);
      UNROLL for (int peer = 0; peer < kReceivers; ++peer) in_peer(parts, peer)[blockIdx.y * kSlots + slot] = state;
    }
  } else {
    combine_block<Team>(states, scratch);
    if (First) cluster_await_peers();
    for (int peer = Team::lane(); peer < kReceivers; peer += Team::kLanes) publish<Team>(states, in_peer(parts, peer), blockIdx.y);
  }
  cluster_sync();
  if (blockIdx.y >= kReceivers) return false;
  merge_parts<Team, Blocks>(states, parts);
  return true;
}

}  // namespace rt
