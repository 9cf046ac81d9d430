// The largest keys of a row, with ties going to the lower index.
//
// Elements that beat a bound join a list in shared memory. The `Count`th largest of some elements
// is such a bound, and among the maxima of many groups it is seldom far too low. If the list would
// still overflow, histograms of all candidates find a closer one. So the work for a tile is limited
// whatever the data, and it soon shrinks to one comparison a vector.
//
// Rows that share a warp take every branch together. `Items`, `Keys` and `Ties` are functions that
// show a visitor each of the thread's own.
#pragma once

namespace rt {

/// For a row that is one tile within a warp. Each round finds the best of those that are left.
template <class Team, class K, class I, int Count> struct TopByRounds {
  using Item = Entry<K, I>;
  Item* list;

  DEV explicit TopByRounds(Item* lists) : list(lists + Team::row() * Count) {}

  template <class KeyTile, class IndexTile, class Live>
  DEV void take(const KeyTile& keys, const IndexTile& indices, Live live) {
    const typename Team::Warp lanes;
    Item last;
    UNROLL for (int rank = 0; rank < Count; ++rank) {
      Item best;
      UNROLL for (int u = 0; u < KeyTile::kSize; ++u) {
        UNROLL for (int j = 0; j < KeyTile::Item::kSize; ++j) {
          const Item item{keys[u][j], indices[u][j]};
          if (live(u) && (rank == 0 || last.beats(item)) && item.beats(best)) best = item;
        }
      }
      last.key = lanes.template fold<Extreme<true>>(best.key);
      last.index =
          lanes.template fold<Extreme<false>>(best.key == last.key ? best.index : highest<I>());
      if (Team::lane() == 0) list[rank] = last;
    }
  }

  DEV void sort() const { sync_warp(); }
};

/// `Room` is a power of two, and at least twice `Count`.
template <class Team, class K, class I, int Count, int Room, int BinsPerLane, int HalfBytes>
struct TopK {
  using Item = Entry<K, I>;
  using Counter = Histogram<Team, BinsPerLane, HalfBytes>;
  struct Progress {
    Item bound;
    int used;
  };

  Item* list;
  Counter histogram;
  Item bound = {};
  int used = 0;
  bool started = false;
  bool rises = false;  ///< A tile has flooded the list, as each of a sorted row's would.

  DEV TopK(Item* lists, int* bins, u8* scratch)
      : list(lists + Team::row() * Room),
        histogram{{scratch}, bins + Team::row() * (Counter::kBins + 4)} {}

  DEV Exchange<Team, HalfBytes>& threads() { return histogram.threads; }

  /// `Count` of the row's keys must reach it.
  DEV void start_from(K key) { bound = {key}, started = true; }

  template <class KeyTile, class IndexTile, class Live>
  DEV void take(const KeyTile& keys, const IndexTile& indices, Live live) {
    constexpr int kVectors = KeyTile::kSize, kWidth = KeyTile::Item::kSize;
    constexpr bool kFewVectorsPass = kVectors * Team::kLanes >= 8 * Count;
    Array<K, kVectors> tops;
    UNROLL for (int u = 0; u < kVectors; ++u)
      tops[u] = live(u) ? Extreme<true>::of(keys[u]) : lowest<K>();
    if (!started || rises) {
      constexpr bool kMostVectorsPass = kVectors * Team::kLanes < 2 * Count;
      const auto some = [&](auto visit) {
        UNROLL for (int u = 0; u < (kMostVectorsPass ? kVectors : 1); ++u) UNROLL
          for (int j = 0; j < kWidth; ++j)
            if (live(u)) visit(Item{keys[u][j], indices[u][j]});
      };
      if constexpr (kMostVectorsPass) narrow_down(keys_of(some), some, Count + Count / 8 + 2);
      else guess_bound(tops, some);
    }
    // One comparison an element lets a few more through than beat the bound.
    const auto passing = [&](auto visit) {
      UNROLL for (int u = 0; u < kVectors; ++u) {
        if (!live(u) || (kFewVectorsPass && tops[u] < bound.key)) continue;
        const bool loses_ties = Extreme<false>::of(indices[u]) >= bound.index;
        const K least = bound.key + (loses_ties && bound.key < highest<K>());
        UNROLL for (int j = 0; j < kWidth; ++j)
          if (keys[u][j] >= least) visit(Item{keys[u][j], indices[u][j]});
      }
    };
    int count = 0;
    passing([&](const Item&) { ++count; });
    const Prefix<int> place = threads().places_for(count);
    if (threads().any(used + place.total > Room)) {
      // In local memory, they need neither registers nor unrolled code.
      Item waiting[kVectors * kWidth], *next = waiting;
      passing([&](const Item& item) { *next++ = item; });
      rises |= started && threads().any(place.total > Room);
      keep_at_most(Count + Count / 2, waiting, count);
    } else {
      Item* next = list + used + place.before;
      passing([&](const Item& item) { *next++ = item; });
      used += place.total;
    }
    started = true;
  }

  /// Leaves `Kept` entries that include the best, in any order. Default ones make up the number.
  template <int Kept> DEV void shorten() {
    trim(Kept, Kept);
    NO_UNROLL for (int n = used + Team::lane(); n < Kept; n += Team::kLanes)
      list[n] = Item{};
    threads().sync();
  }

  /// Leaves the best at the front of the list, in order. The row must have had that many.
  DEV void sort() {
    constexpr int kWanted = Count + Count / 2 + 20, kMost = kWanted < Room ? kWanted : Room;
    if constexpr (kMost < Room) trim(kMost, Count + Count / 4);
    else threads().sync();
    if constexpr (Count * Count <= 32 * Team::kLanes)
      sort_by_counting<Team, Count, kMost>(list, used, threads());
    else sort_by_bins<Team, Count, kMost, Room>(list, used, histogram);
  }

  /// Raises the bound by the maxima of groups of vectors. Some of the tile's `items` settle ties.
  template <int U, class Items> DEV void guess_bound(const Array<K, U>& tops, const Items& items) {
    constexpr bool kOneALane = Team::kWarps == 1 && Count <= Team::kLanes;
    constexpr int kWanted = kOneALane ? 1 : (4 * Count + Team::kLanes - 1) / Team::kLanes;
    Array<K, (kWanted < U ? kWanted : U)> groups;
    UNROLL for (int u = 0; u < U; ++u) {
      K& group = groups[u % groups.kSize];
      group = u < groups.kSize ? tops[u] : maximum(group, tops[u]);
    }
    if constexpr (kOneALane) {
      // Fewer ties than this are common in 16-bit data, and cheaper to list than to settle.
      constexpr int kManyTies = 4;
      const K key = nth_across_lanes<Team::kLanes, Count>(groups[0]);
      if (threads().any(lanes_where(groups[0] == key) >= kManyTies)) {
        const int above = lanes_where(groups[0] > key);
        raise_bound(among_ties(items, key, above, Count + Count / 4 + 2));
      } else {
        raise_bound({key});
      }
    } else {
      const auto maxima = [&](auto visit) {
        UNROLL for (int g = 0; g < groups.kSize; ++g)
          if (groups[g] > lowest<K>()) visit(groups[g]);
      };
      narrow_down(maxima, items, Count + Count / 4 + 2);
    }
  }

  /// Raises the bound until at most `most` of the `keys` reach it. Where too many of them tie, the
  /// indices of those `ties` that have the same key decide.
  template <class Keys, class Ties>
  DEV void narrow_down(const Keys& keys, const Ties& ties, int most) {
    settle(histogram.template cut<K, true>(keys, Count, most), ties, most);
  }

  template <class Ties> DEV void settle(const Cut<K>& cut, const Ties& ties, int most) {
    raise_bound(threads().any(cut.reach > most) ? among_ties(ties, cut.low, cut.above, most)
                                                : Item{cut.low});
  }

  /// A bound with this `key`, which at least `above` elements exceed. So many of the `items` that
  /// tie with it win by their indices that they bring this number to between `Count` and `most`.
  template <class Items> DEV Item among_ties(const Items& items, K key, int above, int most) {
    const auto indices = [&](auto visit) {
      items([&](const Item& item) {
        if (item.key == key && item.beats({})) visit(I(-item.index));
      });
    };
    const Cut<I> cut = histogram.template cut<I, false>(indices, Count - above, most - above);
    return cut.reach > 0 ? Item{key, 1 - cut.low} : Item{key};
  }

  /// For a row within one warp.
  static DEV int lanes_where(bool holds) {
    const int first = threadIdx.x % 32 - Team::lane();
    return count_bits(ballot(holds) >> first << (32 - Team::kLanes));
  }

  template <class Items> static DEV auto keys_of(const Items& items) {
    return [&](auto visit) {
      items([&](const Item& item) {
        if (item.beats({})) visit(item.key);
      });
    };
  }

  DEV void raise_bound(const Item& to) {
    if (to.beats(bound)) bound = to;
  }

  /// Shows a visitor those of every `step`th of the `items` that beat the bound.
  DEV auto contenders(const Item* items, int first, int end, int step) const {
    return [=, least = bound](auto visit) {
      NO_UNROLL for (int n = first; n < end; n += step)
        if (const Item item = items[n]; item.beats(least)) visit(item);
    };
  }

  DEV void drop_the_beaten() {
    int kept = 0;
    NO_UNROLL for (int first = 0; threads().any(first < used); first += Team::kLanes) {
      const Item item = first + Team::lane() < used ? list[first + Team::lane()] : Item{};
      const Prefix<int> place = threads().places_for(item.beats(bound));
      if constexpr (Team::kWarps == 1) threads().sync();
      if (item.beats(bound)) list[kept + place.before] = item;
      kept += place.total;
    }
    used = kept;
  }

  /// Keeps at most `most` of the listed and of each thread's `waiting` ones, the best among them.
  /// It is seldom needed, and compiled once.
  static OUT_OF_LINE Progress cut_down(TopK self, int most, const Item* waiting, int count) {
    assume_shared(self.list), self.histogram.lies_in_shared();
    self.threads().sync();
    const auto listed = self.contenders(self.list, Team::lane(), self.used, Team::kLanes);
    const auto all = [&, others = self.contenders(waiting, 0, count, 1)](auto visit) {
      listed(visit), others(visit);
    };
    const auto keys = [&](auto visit) { all([&](const Item& item) { visit(item.key); }); };
    // Where ties with the bound are what floods the list, the keys need no histogram.
    Array<int, 1> above{};
    keys([&](K key) { above[0] += key > self.bound.key; });
    Cut<K> cut{self.bound.key, self.threads().template fold<Plus>(above)[0], most + 1};
    if (self.threads().any(cut.above >= Count))
      cut = self.histogram.template cut<K, true>(keys, Count, most);
    self.settle(cut, all, most);
    self.drop_the_beaten();

    const auto left = self.contenders(waiting, 0, count, 1);
    int own = 0;
    left([&](const Item&) { ++own; });
    Prefix<int> place = self.threads().places_for(own);
    left([&](const Item& item) { self.list[self.used + place.before++] = item; });
    self.threads().sync();
    return {self.bound, self.used + place.total};
  }

  DEV void keep_at_most(int most, const Item* waiting = nullptr, int count = 0) {
    const Progress after = cut_down(*this, most, waiting, count);
    bound = after.bound, used = after.used;
  }

  /// Shows the list to all threads. One that is longer than `limit` is cut down to `most` first.
  DEV void trim(int limit, int most) {
    if (threads().any(used > limit)) keep_at_most(most);
    else threads().sync();
  }
};

}  // namespace rt
