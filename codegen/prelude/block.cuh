// Putting the threads' states together. Every order of merging is fixed, so results repeat exactly.
#pragma once

namespace rt {

/// A block's threads: `RowLanes` of them for each of `Rows` rows.
template <int Rows, int RowLanes, bool RowsFastest> struct Block {
  static constexpr int kRows = Rows, kLanes = RowLanes, kThreads = Rows * RowLanes;
  static constexpr bool kRowsFastest = RowsFastest;
  static constexpr int kRoom = !RowsFastest ? 32 : Rows < 32 ? 32 / Rows : 1;
  static constexpr int kInWarp =
      RowLanes < kRoom ? RowLanes : kRoom;           ///< A row's lanes in one warp.
  static constexpr int kWarps = RowLanes / kInWarp;  ///< The warps that a row spans.
  using Warp = Lanes<kInWarp, RowsFastest ? Rows : 1>;

  static DEV int thread() {
    assume(threadIdx.x < kThreads);
    return threadIdx.x;
  }
  static DEV int row() { return RowsFastest ? thread() % Rows : thread() / RowLanes; }
  static DEV int lane() { return RowsFastest ? thread() / Rows : thread() % RowLanes; }
};

/// The same with rows fastest within each warp, which has its rows to itself.
template <int Rows, int RowLanes> struct Warps {
  static constexpr int kRows = Rows, kLanes = RowLanes, kInWarp = RowLanes, kWarps = 1;
  static constexpr int kWidth = 32 / RowLanes;
  using Warp = Lanes<RowLanes, kWidth>;

  static DEV int row() { return threadIdx.x / 32 * kWidth + threadIdx.x % kWidth; }
  static DEV int lane() { return threadIdx.x % 32 / kWidth; }
};

// Partial states lie in memory as [part][the thread's own state][row of the block].

template <class Team, class State, int N>
DEV void publish(const Array<State, N>& states, State* parts, int part) {
  UNROLL for (int i = 0; i < N; ++i)
    parts[(part * N + i) * Team::kRows + Team::row()] = states[i];
}

template <int Count, class State> DEV State merge_pairwise(const State* first, int stride) {
  if constexpr (Count == 1) {
    return *first;
  } else {
    State state = merge_pairwise<Count / 2>(first, stride);
    state.merge(merge_pairwise<Count - Count / 2>(first + Count / 2 * stride, stride));
    return state;
  }
}

/// Gives every thread its rows' merger of `Parts` published states.
template <class Team, int Parts, class State, int N>
DEV void merge_parts(Array<State, N>& states, State* parts) {
  constexpr int kSlots = N * Team::kRows;
  constexpr int kWidth = Parts > 16 ? 32 : Parts > 8 ? 16 : Parts > 4 ? 8 : Parts > 2 ? 4 : 2;
  if constexpr (!Team::kRowsFastest && Team::kInWarp >= kWidth) {
    const int part = Team::lane() % kWidth;
    UNROLL for (int i = 0; i < N; ++i) {
      states[i] = part < Parts ? parts[part * kSlots + i * Team::kRows + Team::row()] : State{};
      states[i].across(Lanes<kWidth>{});
    }
  } else {
    for (int slot = Team::thread(); slot < kSlots; slot += Team::kThreads)
      parts[slot] = merge_pairwise<Parts>(parts + slot, kSlots);
    sync_block();
    UNROLL for (int i = 0; i < N; ++i)
      states[i] = parts[i * Team::kRows + Team::row()];
  }
}

template <class Team, class State, int N> DEV void combine_warp(Array<State, N>& states) {
  if constexpr (Team::kInWarp > 1) {
    UNROLL for (int i = 0; i < N; ++i)
      states[i].across(typename Team::Warp{});
  }
}

template <class Team, class State, int N>
DEV void publish_warps(const Array<State, N>& states, State* scratch) {
  if (Team::lane() % Team::kInWarp == 0)
    publish<Team>(states, scratch, Team::lane() / Team::kInWarp);
  sync_block();
}

/// Leaves every thread with the block's states for its rows.
template <class Team, class State, int N>
DEV void combine_block(Array<State, N>& states, State* scratch) {
  combine_warp<Team>(states);
  if constexpr (Team::kWarps > 1) {
    publish_warps<Team>(states, scratch);
    merge_parts<Team, Team::kWarps>(states, scratch);
  }
}

}  // namespace rt
