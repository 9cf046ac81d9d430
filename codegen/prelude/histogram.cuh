// Counting a row's integers in shared memory, to find where the largest of them end.
#pragma once

namespace rt {

/// Bins of equal width, from `high` down to `low`. There are at most 2^Bits.
template <class T, int Bits> struct Bins {
  T low, high;
  int shift = maximum(bit_width(u64(high) - u64(low)) - Bits, 0);

  DEV bool hold(T x) const { return low <= x && x <= high; }
  DEV int of(T x) const {
    return sizeof(T) == 4 ? (u32(high) - u32(x)) >> shift : (u64(high) - u64(x)) >> shift;
  }
  DEV Bins within(int bin) const {
    const u64 top = u64(high) - (u64(bin) << shift);
    return {T(top - minimum((u64(1) << shift) - 1, top - u64(low))), T(top)};
  }
};

/// A stretch of values, by its lowest. `above` exceed the stretch, and `reach` are in or above it.
template <class T> struct Cut {
  T low;
  int above = 0, reach = 0;
};

DEV constexpr int floor_log2(int n) { return n > 1 ? 1 + floor_log2(n / 2) : 0; }

/// Each of the row's threads looks after `PerLane` neighbouring bins.
/// Its `values` are a function that shows a visitor each of the thread's own.
template <class Team, int PerLane, int HalfBytes> struct Histogram {
  static constexpr int kBins = Team::kLanes * PerLane, kBits = floor_log2(kBins);
  Exchange<Team, HalfBytes> threads;
  int* counts;  ///< Four more words follow the bins.

  DEV int* own() const { return counts + Team::lane() * PerLane; }

  DEV void lies_in_shared() const { assume_shared(counts), assume_shared(threads.scratch); }

  DEV void clear() const {
    UNROLL for (int b = 0; b < PerLane; ++b)
      own()[b] = 0;
  }

  /// Empties the bins, and spreads them over the values.
  template <class T, class Values> DEV Bins<T, kBits> span(const Values& values) {
    clear();
    Array<T, 2> ends{{lowest<T>(), lowest<T>()}};
    values([&](T x) { ends = {{maximum(ends[0], T(~x)), maximum(ends[1], x)}}; });
    ends = threads.template fold<Extreme<true>>(ends);
    return {T(~ends[0]), ends[1]};
  }

  /// How many lie before each of the thread's bins, and before the next thread's.
  DEV Array<int, PerLane + 1> starts() {
    threads.sync();
    Array<int, PerLane + 1> start{};
    UNROLL for (int b = 0; b < PerLane; ++b)
      start[b + 1] = start[b] + own()[b];
    const int before = threads.places_for(start[PerLane]).before;
    UNROLL for (int b = 0; b <= PerLane; ++b)
      start[b] += before;
    return start;
  }

  /// Narrows down on the `needed`th largest value, until at most `most` reach the cut or it is one
  /// value wide. If there are too few values, none reach it. Unless they `MayTie`, they differ.
  template <class T, bool MayTie, class Values>
  DEV Cut<T> cut(const Values& values, int needed, int most) {
    Bins<T, kBits> bins = span<T>(values);
    Cut<T> found{lowest<T>()};
    int* const shown = counts + kBins;
    NO_UNROLL for (bool goes_on = true; threads.any(goes_on);) {
      const auto in_bins = [&](auto visit) {
        if (goes_on)
          values([&](T x) {
            if (bins.hold(x)) visit(x);
          });
      };
      in_bins([&](T x) { count_up(counts + bins.of(x)); });
      const auto start = starts();
      const int short_of = needed - found.above;
      UNROLL for (int b = 0; b < PerLane; ++b) {
        own()[b] = 0;
        if (start[b] < short_of && short_of <= start[b + 1])
          shown[0] = Team::lane() * PerLane + b, shown[1] = start[b], shown[2] = start[b + 1];
      }
      if (Team::lane() == Team::kLanes - 1) shown[3] = start[PerLane];
      threads.sync();
      if ((goes_on &= shown[3] >= short_of)) {
        bins = bins.within(shown[0]);
        found = {bins.low, found.above + shown[1], found.above + shown[2]};
        goes_on = found.reach > most && bins.low < bins.high;
      }
      // A bin with most of the values may well have just one, such as a mask's. Its true ends show
      // that at once, where further rounds would take `kBits` at a time.
      if (MayTie && threads.any(goes_on && 2 * (shown[2] - shown[1]) > shown[3])) {
        const Bins<T, kBits> tight = span<T>(in_bins);
        if (goes_on) bins = tight, found.low = tight.low, goes_on = tight.low < tight.high;
      }
    }
    return found;
  }
};

}  // namespace rt
