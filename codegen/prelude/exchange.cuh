// What a row's threads work out together in the middle of a sweep. All of them must take part.
#pragma once

namespace rt {

/// A value put together over the row's earlier threads, and over all of them.
template <class T> struct Prefix {
  T before, total;
};

/// Warps pass results through two halves of `scratch` in turn, so each exchange takes one barrier.
template <class Team, int HalfBytes> struct Exchange {
  u8* scratch;
  int turn = 0;

  using Warp = typename Team::Warp;

  /// Shows the row's threads what each has written to shared memory.
  DEV void sync() const {
    if constexpr (Team::kWarps > 1) sync_block();
    else sync_warp();
  }

  /// Whether something that a row's threads agree on holds for any of the warp's rows.
  static DEV bool any(bool of_row) { return Team::kInWarp == 32 ? of_row : any_in_warp(of_row); }

  template <class Op, class T, int N> DEV Array<Prefix<T>, N> scan(const Array<T, N>& own) {
    Array<Prefix<T>, N> prefixes;
    UNROLL for (int i = 0; i < N; ++i)
      prefixes[i] = scan_warp<Op>(own[i]);
    if constexpr (Team::kWarps > 1) add_warps<Op>(prefixes);
    return prefixes;
  }

  /// Where this thread's `count` things go, after those of the earlier threads.
  DEV Prefix<int> places_for(int count) { return scan<Plus>(Array<int, 1>{{count}})[0]; }

  /// It also does what sync() does.
  template <class Op, class T, int N> DEV Array<T, N> fold(Array<T, N> own) {
    Array<Prefix<T>, N> prefixes;
    UNROLL for (int i = 0; i < N; ++i)
      prefixes[i] = {own[i], Warp{}.template fold<Op>(own[i])};
    if constexpr (Team::kWarps > 1) add_warps<Op>(prefixes);
    else sync_warp();
    UNROLL for (int i = 0; i < N; ++i)
      own[i] = prefixes[i].total;
    return own;
  }

  template <class Op, class T> DEV Prefix<T> scan_warp(T x) const {
    constexpr int kStride = Team::kRowsFastest ? Team::kRows : 1;
    const T nothing = Op::template identity<T>();
    if constexpr (Team::kInWarp == 1) return {nothing, x};
    const int place = Team::lane() % Team::kInWarp;
    const auto from = [&](int other) {
      return shuffled(~0u, x, threadIdx.x % 32 + (maximum(other, 0) - place) * kStride, false);
    };
    UNROLL for (int distance = 1; distance < Team::kInWarp; distance *= 2) {
      const T earlier = from(place - distance);
      if (place >= distance) x = Op::apply(earlier, x);
    }
    const T before = from(place - 1);
    return {place > 0 ? before : nothing, from(Team::kInWarp - 1)};
  }

  /// Widens prefixes within a warp to prefixes within the row.
  template <class Op, class T, int N> DEV void add_warps(Array<Prefix<T>, N>& prefixes) {
    static_assert(Team::kWarps * N * Team::kRows * sizeof(T) <= HalfBytes);
    T* const totals = reinterpret_cast<T*>(scratch + (turn ^= 1) * HalfBytes) + Team::row();
    const int warp = Team::lane() / Team::kInWarp;
    UNROLL for (int i = 0; i < N; ++i)
      if (Team::lane() % Team::kInWarp == 0)
        totals[(i * Team::kWarps + warp) * Team::kRows] = prefixes[i].total;
    sync_block();
    UNROLL for (int i = 0; i < N; ++i) {
      const auto of_warp = [&](int w) { return totals[(i * Team::kWarps + w) * Team::kRows]; };
      T total = Op::template identity<T>(), earlier = total;
      if constexpr (kInteger<T> && Team::kInWarp == 32 && Team::kWarps > 4) {
        const int w = Team::lane() % 32;
        if (w < Team::kWarps) total = of_warp(w);
        earlier = Warp{}.template fold<Op>(w < warp ? total : earlier);
        total = Warp{}.template fold<Op>(total);
      } else {
        UNROLL for (int w = 0; w < Team::kWarps; ++w) {
          if (w == warp) earlier = total;
          total = Op::apply(total, of_warp(w));
        }
      }
      prefixes[i] = {Op::apply(earlier, prefixes[i].before), total};
    }
  }
};

}  // namespace rt
