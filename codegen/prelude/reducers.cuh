// A reducer is a state that starts as its identity and has three operations:
//   take(vectors, live)  adds a thread's tile, of which at least the first vector is live;
//   merge(other)         adds another state;
//   across(lanes)        leaves each of the lanes with the same merger of all their states.
#pragma once

namespace rt {

template <class T> DEV T shuffled(u32 mask, T x, int lane, bool by_xor) {
  if constexpr (sizeof(T) < 4) {
    return T(shuffled(mask, i32(x), lane, by_xor));
  } else {
    auto words = bit_cast<Array<u32, sizeof(T) / 4>>(x);
    UNROLL for (int w = 0; w < words.kSize; ++w)
      words[w] = by_xor ? shuffle_xor(mask, words[w], lane) : shuffle_from(mask, words[w], lane);
    return bit_cast<T>(words);
  }
}

/// Whether a warp has one instruction for it.
template <class Op, class T> constexpr bool kFoldsWarp = false;

/// `Count` lanes of a warp, `Stride` apart. All lanes of `mask` must call it together.
template <int Count, int Stride = 1> struct Lanes {
  u32 mask = ~0u;

  /// For neighbouring lanes that may run apart from the rest of their warp.
  static DEV Lanes alone() { return {~0u >> (32 - Count) << (threadIdx.x % 32 / Count * Count)}; }

  template <class Op, class T> DEV T fold(T x) const {
    if constexpr (Count == 32 && kHasWarpFolds && kFoldsWarp<Op, T>) {
      return Op::of_warp(x);
    } else {
      UNROLL for (int distance = Count / 2; distance > 0; distance /= 2)
        x = Op::apply(x, shuffled(mask, x, distance * Stride, true));
      return x;
    }
  }
  template <class T> DEV T first(T x) const {
    return Count == 1 ? x : shuffled(mask, x, threadIdx.x % 32 & ~((Count - 1) * Stride), false);
  }
};

template <class Op, class Vector> DEV auto fold_elements(const Vector& v) {
  auto result = v[0];
  UNROLL for (int j = 1; j < Vector::kSize; ++j)
    result = Op::apply(result, v[j]);
  return result;
}

struct Plus {
  template <class T> static DEV T identity() { return T(0); }
  template <class T> static DEV T apply(T a, T b) { return add(a, b); }
  template <class Vector> static DEV auto of(const Vector& v) { return fold_elements<Plus>(v); }

  /// A tile of loaded short integers cannot overflow 32 bits. Bytes are added by the word.
  template <class T, int N, int Bytes> static DEV auto of(const Pack<T, N, Bytes>& v) {
    if constexpr (sizeof(T) < 4 && !kNarrow<T>) {
      constexpr bool kByWord = Bytes >= 4 && (kSame<T, i8> || kSame<T, u8>);
      i32 sum = 0;
      UNROLL for (int i = 0; i < (kByWord ? v.kWords : N); ++i)
        sum = kByWord ? add_bytes<kSame<T, i8>>(sum, v.word[i]) : sum + v[i];
      return sum;
    } else {
      return fold_elements<Plus>(v);
    }
  }

  static DEV i32 of_warp(i32 x) { return sum_in_warp(x); }
};
template <> constexpr bool kFoldsWarp<Plus, i32> = true;

struct Times {
  template <class T> static DEV T identity() { return T(1); }
  template <class T> static DEV T apply(T a, T b) { return multiply(a, b); }
  template <class Vector> static DEV auto of(const Vector& v) { return fold_elements<Times>(v); }
};

template <bool Max> struct Extreme {
  template <class T> static DEV T identity() { return Max ? lowest<T>() : highest<T>(); }
  template <class T> static DEV T apply(T a, T b) { return extreme<Max>(a, b); }
  template <class Vector> static DEV auto of(const Vector& v) { return fold_elements<Extreme>(v); }

  /// Loaded 16-bit floats are compared in pairs, and booleans by the word.
  template <class T, int N, int Bytes> static DEV auto of(const Pack<T, N, Bytes>& v) {
    if constexpr (Bytes >= 4 && kHalf<T> && kComparesPairs) {
      u32 pair = v.word[0];
      UNROLL for (int w = 1; w < v.kWords; ++w)
        pair = extreme_pair<T, Max>(pair, v.word[w]);
      return apply(widen_part<T>(pair, 0), widen_part<T>(pair, 1));
    } else if constexpr (Bytes >= 4 && kSame<T, bool>) {
      u32 found = 0;  // A true byte, or else a false one.
      UNROLL for (int w = 0; w < v.kWords; ++w)
        found |= Max ? v.word[w] : (v.word[w] - 0x01010101u) & ~v.word[w] & 0x80808080u;
      return (found != 0) == Max;
    } else {
      return fold_elements<Extreme>(v);
    }
  }

  /// A warp compares integers in one step. Floats become integers of the same order, on which a NaN
  /// wins.
  template <class T> static DEV T of_warp(T x) { return T(extreme_in_warp<Max>(x)); }
  static DEV u32 of_warp(u32 x) { return extreme_in_warp<Max>(x ^ 0x80000000u) ^ 0x80000000u; }
  static DEV i32 in_order(i32 bits) { return bits ^ (bits >> 31 & 0x7fffffff); }
  static DEV f32 of_warp(f32 x) {
    const i32 key = x == x ? in_order(bit_cast<i32>(x)) : Max ? highest<i32>() : lowest<i32>();
    return bit_cast<f32>(in_order(extreme_in_warp<Max>(key)));
  }
};
template <bool Max, class T> constexpr bool kFoldsWarp<Extreme<Max>, T> = sizeof(T) <= 4;

template <class Op, class Vector, int U, class Live>
DEV auto fold_tile(const Array<Vector, U>& v, Live live) {
  auto result = Op::of(v[0]);
  UNROLL for (int u = 1; u < U; ++u)
    if (live(u)) result = Op::apply(result, Op::of(v[u]));
  return result;
}

template <class Op, class T> struct alignas(alignof(T) < 4 ? 4 : alignof(T)) Fold {
  T value = Op::template identity<T>();

  template <class Tile, class Live> DEV void take(const Tile& v, Live live) {
    value = Op::apply(value, T(fold_tile<Op>(v, live)));
  }
  DEV void merge(const Fold& other) { value = Op::apply(value, other.value); }
  template <class Group> DEV void across(Group lanes) { value = lanes.template fold<Op>(value); }
};
template <class T> using Sum = Fold<Plus, T>;
template <class T> using Prod = Fold<Times, T>;
template <class T> using Max = Fold<Extreme<true>, T>;
template <class T> using Min = Fold<Extreme<false>, T>;

/// Two states that share their barriers and their trips through memory.
template <class A, class B> struct Both {
  A first;
  B second;

  DEV void merge(const Both& other) {
    first.merge(other.first);
    second.merge(other.second);
  }
  template <class Group> DEV void across(Group lanes) {
    first.across(lanes);
    second.across(lanes);
  }
};

}  // namespace rt
