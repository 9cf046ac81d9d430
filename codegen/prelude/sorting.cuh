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

/// Entries go to the places of their bins, and are ranked by counting within those. `bin_of` never
/// gives a better entry a later bin.
template <class Team, int Count, int Most, class Item, class Counter> struct BinSort {
  static constexpr int kSlots = (Most + Team::kLanes - 1) / Team::kLanes;
  Item* list;
  int used;
  Counter& histogram;
  Ranks<Item, Count, kSlots> own;
  int arrival[kSlots];

  DEV BinSort(Item* list, int used, Counter& histogram)
      : list(list), used(used), histogram(histogram) {
    each([&](int s, int n) { own.item[s] = list[n]; });
  }

  template <class Visit> DEV void each(Visit visit) const {
    UNROLL for (int s = 0; s < kSlots; ++s)
      if (const int n = s * Team::kLanes + Team::lane(); n < used) visit(s, n);
  }

  /// Finds where the bins, which must be empty, begin. Returns the size of the fullest.
  template <class BinOf> DEV int deal(BinOf bin_of) {
    Array<int, 1> latest{};
    each([&](int s, int) {
      latest[0] = maximum(latest[0], arrival[s] = count_up(histogram.counts + bin_of(own.item[s])));
    });
    const auto starts = histogram.starts();
    UNROLL for (int b = 0; b < starts.kSize - 1; ++b)
      histogram.own()[b] = starts[b];
    if (Team::lane() == 0) histogram.counts[Counter::kBins] = used;
    return histogram.threads.template fold<Extreme<true>>(latest)[0] + 1;
  }

  template <class BinOf> DEV void finish(BinOf bin_of) {
    const int* const start = histogram.counts;
    each([&](int s, int) { list[start[bin_of(own.item[s])] + arrival[s]] = own.item[s]; });
    histogram.threads.sync();
    each([&](int s, int n) {
      const int bin = bin_of(own.item[s] = list[n]), begin = start[bin];
      const int end = begin < Count ? start[bin + 1] : begin;
      own.rank[s] = begin;
      UNROLL_BY_4 for (int other = begin; other < end; ++other) own.rank[s] +=
          list[other].beats(own.item[s]);
    });
    own.move_to_front(list, histogram.threads);
  }
};

/// Bins that end at sorted samples of the entries, and so fill evenly whatever the keys. The
/// samples lie behind the list. It is seldom needed, and compiled once.
template <class Team, int Count, int Most, int Room, class Item, class Counter>
OUT_OF_LINE void sort_by_samples(Item* list, int used, Counter histogram) {
  constexpr int kSamples = (1 << floor_log2(Most)) / 16;
  static_assert(Most + kSamples <= Room && kSamples <= Counter::kBins);
  assume_shared(list), histogram.lies_in_shared();
  Item* const samples = list + Most;
  histogram.clear();
  // One from each stretch, at places that step by the golden ratio so as to follow no period.
  NO_UNROLL for (int s = Team::lane(); s < kSamples; s += Team::kLanes)
    samples[s] = list[(s * 256 + s * 157 % 256) * used / (kSamples * 256)];
  histogram.threads.sync();
  sort_by_counting<Team, kSamples, kSamples>(samples, kSamples, histogram.threads);

  const auto bin_of = [&](const Item& item) {
    int bin = 0;
    NO_UNROLL for (int step = kSamples / 2; step > 0; step /= 2)
      if (!item.beats(samples[bin + step])) bin += step;
    return bin;
  };
  BinSort<Team, Count, Most, Item, Counter> sort(list, used, histogram);
  sort.deal(bin_of);
  sort.finish(bin_of);
}

/// Bins of equal width, unless ties or outliers crowd one of those.
template <class Team, int Count, int Most, int Room, class K, class I, class Counter>
DEV void sort_by_bins(Entry<K, I>* list, int used, Counter& histogram) {
  constexpr int kCrowd = 256;
  BinSort<Team, Count, Most, Entry<K, I>, Counter> sort(list, used, histogram);
  const auto bins = histogram.template span<K>(
      [&](auto visit) { sort.each([&](int s, int) { visit(sort.own.item[s].key); }); });
  const auto bin_of = [&](const Entry<K, I>& item) { return bins.of(item.key); };
  const int fullest = sort.deal(bin_of);
  if constexpr (Most > kCrowd) {
    if (histogram.threads.any(fullest > kCrowd))
      return sort_by_samples<Team, Count, Most, Room>(list, used, histogram);
  }
  sort.finish(bin_of);
}

}  // namespace rt
