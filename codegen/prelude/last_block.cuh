// Putting blocks' states together in whichever block finishes last.
#pragma once

namespace rt {

/// Adds one block's state after the other.
template <class State> struct PlainMerger {
  DEV void operator()(State& state, const State& other) { state.merge(other); }
};

/// Returns whether this block now holds the states of all `blocks` blocks that share its rows.
/// The word before `scratch` is its own too.
template <class Team, template <class> class Merger = PlainMerger, class State, int N>
DEV bool combine_last_block(Array<State, N>& states, State* scratch, State* partials, u32* tickets,
                            int blocks) {
  using Words = Array<u32, sizeof(State) / 4>;
  constexpr int kSlots = N * Team::kRows, kAtOnce = N * Words::kSize > 8 ? 2 : 4;
  combine_block<Team>(states, scratch);
  if (blocks == 1) return true;

  partials += u64(blockIdx.x) * blocks * kSlots;
  if (Team::lane() == 0) publish<Team>(states, partials, blockIdx.y);
  u32* const ticket = reinterpret_cast<u32*>(scratch) - 1;
  sync_block();
  if (Team::thread() == 0) *ticket = take_ticket(tickets + blockIdx.x, blocks - 1);
  sync_block();
  if (*ticket != blocks - 1) return false;

  states = {};
  Merger<State> merge[N];
  for (int first = Team::lane(); first < blocks; first += kAtOnce * Team::kLanes) {
    const Live<int, Team::kLanes> live{blocks - first};
    Words words[kAtOnce][N];
    UNROLL for (int u = 0; u < kAtOnce; ++u) UNROLL
      for (int i = 0; i < N; ++i) {
        const auto* from = reinterpret_cast<const u32*>(
            partials + ((first + u * Team::kLanes) * N + i) * Team::kRows + Team::row());
        UNROLL for (int w = 0; w < Words::kSize; ++w)
          words[u][i][w] = live(u) ? read_coherent(from + w) : 0;
      }
    UNROLL for (int u = 0; u < kAtOnce; ++u) UNROLL
      for (int i = 0; i < N; ++i)
        if (live(u)) merge[i](states[i], bit_cast<State>(words[u][i]));
  }
  combine_block<Team>(states, scratch);
  return true;
}

}  // namespace rt
