// Ways to put the `Count` best of a short list in shared memory at its front, in order.
// The list has at most `Most` entries, and the best all differ. The caller has shown them to all
// threads.
#pragma once

namespace rt {

template <class K, class I> struct alignas(sizeof(K) + sizeof(I) == 8 ? 8 : 16) Entry {
  K key = lowest<K>();  ///< By default it is no element, and beats nothing.
  I index = highest<I>();

  DEV bool beats(const Entry& other) const {
    if constexpr (sizeof(Entry) == 8)
      return i64(u64(key) << 32 | u32(other.index)) > i64(u64(other.key) << 32 | u32(index));
    else return key > other.key || (key == other.key && index < other.index);
  }
};

/// The `N`th largest `x` of so many neighbouring lanes, by a bitonic sort.
template <int Count, int N, class T> DEV T nth_across_lanes(T x) {
  if constexpr (N == Count) return Lanes<Count>{}.template fold<Extreme<false>>(x);
  UNROLL for (int size = 2; size <= Count; size *= 2) {
    UNROLL for (int distance = size / 2; distance > 0; distance /= 2) {
      const T other = shuffled(~0u, x, distance == size / 2 ? size - 1 : distance, true);
      x = threadIdx.x & distance ? minimum(x, other) : maximum(x, other);
    }
  }
  return shuffled(~0u, x, threadIdx.x % 32 / Count * Count + N - 1, false);
}

/// A thread's entries, until all threads have read the list.
template <class Item, int Count, int Slots> struct Ranks {
  Item item[Slots];
  int rank[Slots];

  DEV Ranks() {
    UNROLL for (int s = 0; s < Slots; ++s)
      rank[s] = Count;
  }

  template <class Threads> DEV void move_to_front(Item* list, const Threads& threads) const {
    threads.sync();
    UNROLL for (int s = 0; s < Slots; ++s)
      if (rank[s] < Count) list[rank[s]] = item[s];
    threads.sync();
  }
};

/// An entry's rank is the number that beat it. Spare threads share in counting those.
template <class Team, int Count, int Most, class Item, class Threads>
DEV void sort_by_counting(Item* list, int used, const Threads& threads) {
  constexpr int kSpare = Team::kLanes / (Count + Count / 4);
  constexpr int kSplit = kSpare >= 8 ? 8 : 1 << floor_log2(kSpare);
  constexpr int kAtOnce = Team::kLanes / kSplit, kSlots = (Most + kAtOnce - 1) / kAtOnce;
  Ranks<Item, Count, kSlots> own;
  UNROLL for (int s = 0; s < kSlots; ++s) {
    const int n = s * kAtOnce + Team::lane() / kSplit, first = Team::lane() % kSplit;
    if (!any_in_warp(n < used)) break;
    own.item[s] = list[n < used ? n : 0];
    int above = 0;
    UNROLL_BY_4 for (int other = first; other < used; other += kSplit) above +=
        list[other].beats(own.item[s]);
    above = Lanes<kSplit>{}.template fold<Plus>(above);
    if (n < used && first == 0) own.rank[s] = above;
  }
  own.move_to_front(list, threads);
}

/// Bitonic, and so as slow on any data. The list has room for `Size` entries, a power of two.
template <class Team, int Size, class Item, class Threads>
DEV void sort_by_network(Item* list, int used, const Threads& threads) {
  NO_UNROLL for (int n = used + Team::lane(); n < Size; n += Team::kLanes)
    list[n] = Item{};
  threads.sync();
  NO_UNROLL for (int size = 2; size <= Size; size *= 2) {
    NO_UNROLL for (int distance = size / 2; distance > 0; distance /= 2) {
      NO_UNROLL for (int pair = Team::lane(); pair < Size / 2; pair += Team::kLanes) {
        const int n = 2 * pair - (pair & (distance - 1));
        const Item a = list[n], b = list[n + distance];
        if (b.beats(a) == ((n & size) == 0)) list[n] = b, list[n + distance] = a;
      }
      threads.sync();
    }
  }
}

/// Entries go to the places of their keys' bins, and are ranked by counting within those. If ties
/// or outliers crowd a bin, it changes nothing and returns false.
template <class Team, int Count, int Most, class K, class I, class Counter>
DEV bool sort_by_bins(Entry<K, I>* list, int used, Counter& histogram) {
  constexpr int kCrowd = 256, kSlots = (Most + Team::kLanes - 1) / Team::kLanes;
  const auto each = [&](auto visit) {
    UNROLL for (int s = 0; s < kSlots; ++s)
      if (const int n = s * Team::kLanes + Team::lane(); n < used) visit(s, n);
  };
  Ranks<Entry<K, I>, Count, kSlots> own;
  each([&](int s, int n) { own.item[s] = list[n]; });
  const auto bins = histogram.template span<K>(
      [&](auto visit) { each([&](int s, int) { visit(own.item[s].key); }); });
  int* const start = histogram.counts;
  int arrival[kSlots];
  Array<int, 1> latest{};
  each([&](int s, int) {
    latest[0] = maximum(latest[0], arrival[s] = count_up(start + bins.of(own.item[s].key)));
  });
  const auto starts = histogram.starts();
  UNROLL for (int b = 0; b < starts.kSize - 1; ++b)
    histogram.own()[b] = starts[b];
  if (Team::lane() == 0) start[Counter::kBins] = used;
  auto& threads = histogram.threads;
  if (threads.any(threads.template fold<Extreme<true>>(latest)[0] >= kCrowd)) return false;

  each([&](int s, int) { list[start[bins.of(own.item[s].key)] + arrival[s]] = own.item[s]; });
  threads.sync();
  each([&](int s, int n) {
    const int bin = bins.of((own.item[s] = list[n]).key), begin = start[bin];
    const int end = begin < Count ? start[bin + 1] : begin;
    own.rank[s] = begin;
    UNROLL_BY_4 for (int other = begin; other < end; ++other) own.rank[s] +=
        list[other].beats(own.item[s]);
  });
  own.move_to_front(list, threads);
  return true;
}

}  // namespace rt
