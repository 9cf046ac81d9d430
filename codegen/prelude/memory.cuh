// Moving a thread's vectors between memory and registers.
#pragma once

namespace rt {

template <class T, int N> struct Array {
  using Item = T;
  static constexpr int kSize = N;
  T item[N];
  DEV T& operator[](int i) { return item[i]; }
  DEV const T& operator[](int i) const { return item[i]; }
};

/// Which of a thread's vectors, `Step` apart, lie before the end of the row. They come first.
template <class Index, int Step> struct Live {
  Index left;
  DEV bool operator()(int u) const { return u * Step < left; }
};
struct AllLive {
  DEV bool operator()(int) const { return true; }
};
constexpr AllLive all_live;

/// `a / b` for indices, which are never negative.
template <class Index> DEV Index quotient(Index a, Index b) {
  if (b == 0) return 0;
  if constexpr (sizeof(Index) == 8) return u64(a) / u64(b);
  else return u32(a) / u32(b);
}

/// How many tiles, `stride` apart, begin within `room` vectors.
template <class Index> DEV Index full_tiles(Index room, Index stride) {
  return room > 0 ? quotient(room - 1, stride) + 1 : 0;
}

/// N elements as they lay in memory, moved in pieces of `Bytes`. Reading one widens it.
template <class T, int N, int Bytes> struct Pack {
  using Element = T;
  static constexpr int kSize = N;
  static constexpr int kPerWord = sizeof(T) < 4 && Bytes >= 4 ? 4 / sizeof(T) : 1;
  static constexpr int kWords = sizeof(T) < 4 ? N / kPerWord : N * sizeof(T) / 4;
  static constexpr int kPiece = Bytes < 4 ? sizeof(T) : Bytes;
  static constexpr int kPieceWords = (kPiece + 3) / 4;
  u32 word[kWords];

  DEV void load_piece(int i, const void* from) {
    const Unit<kPiece> unit = read<kPiece>(from);
    UNROLL for (int w = 0; w < kPieceWords; ++w)
      word[i * kPieceWords + w] = unit.word[w];
  }
  DEV void store_piece(int i, void* to) const {
    Unit<kPiece> unit;
    UNROLL for (int w = 0; w < kPieceWords; ++w)
      unit.word[w] = word[i * kPieceWords + w];
    write(to, unit);
  }
  DEV void load(const T* from) {
    UNROLL for (int i = 0; i < kWords / kPieceWords; ++i)
      load_piece(i, from + i * kPiece / sizeof(T));
  }

  DEV void store(T* to) const {
    UNROLL for (int i = 0; i < kWords / kPieceWords; ++i)
      store_piece(i, to + i * kPiece / sizeof(T));
  }

  /// Loads `Count` elements, from number `first` on.
  template <int Count> DEV void load_run(int first, const T* from) {
    constexpr int kPerPiece = kPiece / sizeof(T);
    UNROLL for (int i = 0; i < Count; i += kPerPiece)
      load_piece((first + i) / kPerPiece, from + i);
  }

  DEV auto operator[](int i) const {
    if constexpr (kNarrow<T>) {
      return widen_part<T>(word[i / kPerWord], i % kPerWord);
    } else if constexpr (kSame<T, bool>) {
      return u8(word[i / kPerWord] >> i % kPerWord * 8) != 0;
    } else if constexpr (sizeof(T) < 4) {
      return T(word[i / kPerWord] >> i % kPerWord * 8 * sizeof(T));
    } else {
      Array<u32, sizeof(T) / 4> words;
      UNROLL for (int w = 0; w < words.kSize; ++w)
        words[w] = word[i * words.kSize + w];
      return bit_cast<T>(words);
    }
  }

  /// Rounds `values` to T.
  template <class Wide> DEV void assign(const Array<Wide, N>& values) {
    UNROLL for (int w = 0; w < kWords; ++w) {
      const int i = w * kPerWord;
      if constexpr (sizeof(T) >= 4) {
        word[w] =
            bit_cast<Array<u32, sizeof(T) / 4>>(values[w / (sizeof(T) / 4)])[w % (sizeof(T) / 4)];
      } else if constexpr (kNarrow<T>) {
        word[w] = narrow_pair<T>(values[i], kPerWord > 1 ? values[i + (kPerWord > 1)] : 0.f);
        if constexpr (kPerWord == 4) word[w] |= narrow_pair<T>(values[i + 2], values[i + 3]) << 16;
      } else {
        word[w] = 0;
        UNROLL for (int p = 0; p < kPerWord; ++p)
          word[w] |= (u32(values[i + p]) & ~0u >> (32 - 8 * sizeof(T))) << p * 8 * sizeof(T);
      }
    }
  }
};

template <class T> DEV auto load_one(const T* from) {
  Pack<T, 1, sizeof(T)> pack;
  pack.load(from);
  return pack[0];
}

template <int Bytes, class T, class Wide, int N>
DEV void store(T* to, const Array<Wide, N>& values) {
  Pack<T, N, Bytes> pack;
  pack.assign(values);
  pack.store(to);
}

/// Stores `Count` of the values, from number `first` on.
template <int Bytes, int Count, class T, class Wide, int N>
DEV void store_run(T* to, const Array<Wide, N>& values, int first) {
  Array<Wide, Count> run;
  UNROLL for (int i = 0; i < Count; ++i)
    run[i] = values[first + i];
  store<Bytes>(to, run);
}

template <class T, class Wide> DEV void store_one(T* to, Wide value) {
  store<sizeof(T)>(to, Array<Wide, 1>{{value}});
}

/// Asks L2 for one of so many equal shares of a dense tensor.
template <class T> DEV void prefetch_share(const T* tensor, u64 elements, u32 share, u32 shares) {
  const u64 begin = reinterpret_cast<u64>(tensor), end = (begin + elements * sizeof(T)) / 16 * 16;
  const u64 bytes = ((elements * sizeof(T) + shares - 1) / shares + 15) / 16 * 16;
  const u64 from = (begin + 15) / 16 * 16 + share * bytes;
  constexpr u64 kMost = 1 << 18;
  const u64 size = end - from < bytes ? end - from : bytes;
  if (from < end) prefetch_bulk(from, size < kMost ? size : kMost);
}

/// Makes the next sweep start again from the loaded words, which take fewer registers than
/// whatever the last sweep computed from them.
template <class T, int N, int Bytes> DEV void stay_packed(Pack<T, N, Bytes>& pack) {
  UNROLL for (int w = 0; w < pack.kWords; ++w)
    make_opaque(pack.word[w]);
}
template <class T, int N> DEV void stay_packed(Array<T, N>& packs) {
  UNROLL for (int i = 0; i < N; ++i)
    stay_packed(packs[i]);
}

}  // namespace rt
