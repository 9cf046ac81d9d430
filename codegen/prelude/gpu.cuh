// Everything that needs PTX or a CUDA built-in. cpu.cuh has a twin for each.
#pragma once

#define DEV __device__ __forceinline__
#define OUT_OF_LINE __device__ __noinline__
#define KERNEL(...) extern "C" __global__ __launch_bounds__(__VA_ARGS__) void
#define UNROLL _Pragma("unroll")
#define UNROLL_BY_4 _Pragma("unroll 4")
#define NO_UNROLL _Pragma("unroll 1")

namespace rt {

constexpr int kArch = __CUDA_ARCH__ / 10;

template <class To, class From> DEV To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

extern __shared__ __align__(16) u8 shared_memory[];
template <class T> DEV T* shared_at(int offset) {
  return reinterpret_cast<T*>(shared_memory + offset);
}
DEV u32 shared_address(const void* shared) { return __cvta_generic_to_shared(shared); }

// No pointer is __restrict__: that would let loads move above await_previous_kernel().
template <int Bytes> DEV Unit<Bytes> read(const void* from) {
  if constexpr (Bytes == 16) return bit_cast<Unit<16>>(uint4(*static_cast<const uint4*>(from)));
  else if constexpr (Bytes == 8) return bit_cast<Unit<8>>(uint2(*static_cast<const uint2*>(from)));
  else return *static_cast<const Unit<Bytes>*>(from);
}
template <int Bytes> DEV void write(void* to, Unit<Bytes> unit) {
  if constexpr (Bytes == 16)
    *static_cast<uint4*>(to) = make_uint4(unit.word[0], unit.word[1], unit.word[2], unit.word[3]);
  else if constexpr (Bytes == 8) *static_cast<uint2*>(to) = make_uint2(unit.word[0], unit.word[1]);
  else *static_cast<Unit<Bytes>*>(to) = unit;
}
/// Reads what another block of this launch wrote.
DEV u32 read_coherent(const u32* from) { return __ldcg(from); }

DEV void prefetch(const void* global) { asm volatile("prefetch.global.L2 [%0];" ::"l"(global)); }
/// Both must be multiples of 16.
DEV void prefetch_bulk(u64 address, u32 bytes) {
  if constexpr (kArch >= 90)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes));
}

template <int Bytes> DEV void copy_async(void* shared, const void* global) {
  const u32 to = shared_address(shared);
  if constexpr (kArch < 80) write(shared, read<Bytes>(global));
  else if constexpr (Bytes == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(global) : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(global), "n"(Bytes)
                 : "memory");
}
DEV void await_copies() {
  if constexpr (kArch >= 80) asm volatile("cp.async.wait_all;" ::: "memory");
}

/// Hides a word's origin from the optimiser, so that what was computed from it is not kept.
DEV void make_opaque(u32& word) { asm volatile("" : "+r"(word)); }
DEV void assume(bool fact) { __builtin_assume(fact); }

DEV void sync_block() { __syncthreads(); }
/// For whole warps that are about to end, after which no barrier waits for them.
DEV void leave_barriers() {}
DEV void sync_warp() { __syncwarp(); }
DEV bool any_in_warp(bool x) { return __any_sync(~0u, x); }
DEV u32 ballot(bool x) { return __ballot_sync(~0u, x); }
DEV u32 shuffle_xor(u32 mask, u32 word, int distance) {
  return __shfl_xor_sync(mask, word, distance);
}
DEV u32 shuffle_from(u32 mask, u32 word, int lane) { return __shfl_sync(mask, word, lane); }

constexpr bool kHasWarpFolds = kArch >= 80;
template <bool Max> DEV i32 extreme_in_warp(i32 x) {
  if constexpr (Max) asm volatile("redux.sync.max.s32 %0, %0, -1;" : "+r"(x));
  else asm volatile("redux.sync.min.s32 %0, %0, -1;" : "+r"(x));
  return x;
}
DEV i32 sum_in_warp(i32 x) {
  asm volatile("redux.sync.add.s32 %0, %0, -1;" : "+r"(x));
  return x;
}

/// A function that is out of line would otherwise take the slow way that suits any address.
DEV void assume_shared(const void* address) { __builtin_assume(__isShared(address)); }
/// Adds one to a count in shared memory, and returns what it was.
DEV int count_up(int* count) { return atomicAdd(count, 1); }
DEV int count_bits(u32 x) { return __popc(x); }
DEV int bit_width(u64 x) { return 64 - __clzll(x); }

/// The counter's old value. It wraps to zero after `last`, so it needs no clearing.
DEV u32 take_ticket(u32* counter, u32 last) {
  u32 ticket;
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(ticket)
               : "l"(counter), "r"(last)
               : "memory");
  return ticket;
}

/// The same, but it orders nothing, and so waits for nothing.
DEV u32 take_number(u32* counter, u32 last) {
  u32 number;
  asm volatile("atom.relaxed.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(number)
               : "l"(counter), "r"(last)
               : "memory");
  return number;
}

// A slot moves whole, so it can carry a word along with the news that the word is there.
DEV void write_slot(u64* slot, u64 content) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(slot), "l"(content) : "memory");
}
DEV u64 read_slot(const u64* slot) {
  u64 content;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(content) : "l"(slot) : "memory");
  return content;
}

/// Returns once `blocks` threads have called it, and shows each what the others' blocks wrote
/// before. The counter counts them in and then out, and so wraps to zero.
DEV void meet(u32* counter, u32 blocks) {
  asm volatile("red.release.gpu.global.inc.u32 [%0], %1;" ::"l"(counter), "r"(2 * blocks - 1)
               : "memory");
  for (u32 seen = 0; seen < blocks;)
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
  asm volatile("red.relaxed.gpu.global.inc.u32 [%0], %1;" ::"l"(counter), "r"(2 * blocks - 1)
               : "memory");
}

/// Waits for the previous kernel's results, then lets the next kernel's blocks take their places.
DEV void await_previous_kernel() {
  if constexpr (kArch >= 90)
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
}

#if __CUDA_ARCH__ >= 900
// A block may write to a peer only once the peer has opened its mbarriers: announce early, await
// late.
DEV void cluster_announce() {
  asm volatile(
      "bar.warp.sync -1; fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed;" ::
          : "memory");
}
DEV void cluster_await_peers() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// An mbarrier counts the bytes that peers post to its block. It serves once.
DEV void mbarrier_init(u64* mbarrier) {
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared_address(mbarrier)) : "memory");
}
DEV void mbarrier_expect_tx(u64* mbarrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(mbarrier)),
               "r"(bytes)
               : "memory");
}
DEV u32 address_in_peer(const void* local, u32 peer) {
  u32 address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(address)
      : "r"(shared_address(local)), "r"(peer));
  return address;
}
DEV void st_async(u32 word, u32* to, u64* mbarrier, u32 peer) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
                   address_in_peer(to, peer)),
               "r"(word), "r"(address_in_peer(mbarrier, peer))
               : "memory");
}
DEV void mbarrier_wait(u64* mbarrier) {
  for (u32 full = 0; !full;) {
    asm volatile(
        "{.reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], 0; selp.u32 "
        "%0, 1, 0, p;}"
        : "=r"(full)
        : "r"(shared_address(mbarrier))
        : "memory");
  }
}
#endif

// These two flush subnormal operands and results to zero.
DEV f32 fast_exp2(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
DEV f32 fast_inverse(f32 x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

/// Whether neither is NaN. NVRTC 13.0 takes `abs(x) >= 0` and its like for true even of a NaN, so
/// comparisons also ask this, in a form that it does not merge with them.
DEV bool are_ordered(f32 a, f32 b) {
  u32 ordered;
  asm("set.num.u32.f32 %0, %1, %2;" : "=r"(ordered) : "f"(a), "f"(b));
  return ordered != 0;
}

template <bool Max, class Bits, class T> DEV T extreme_by_comparing(T a, T b, bool ordered);

template <bool Max> DEV f32 extreme_f32(f32 a, f32 b) {
  if constexpr (kArch < 80) a = extreme_by_comparing<Max, u32>(a, b, are_ordered(a, b));
  else if constexpr (Max) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  else asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

/// `sum` plus a word's four bytes.
template <bool Signed> DEV i32 add_bytes(i32 sum, u32 word) {
  if constexpr (Signed) asm("dp4a.s32.s32 %0, %1, 0x01010101, %0;" : "+r"(sum) : "r"(word));
  else asm("dp4a.u32.u32 %0, %1, 0x01010101, %0;" : "+r"(sum) : "r"(word));
  return sum;
}

constexpr bool kComparesPairs = kArch >= 80;
template <class T, bool Max> DEV u32 extreme_pair(u32 a, u32 b) {
  if constexpr (kSame<T, f16> && Max) asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  else if constexpr (kSame<T, f16>) asm("min.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  else if constexpr (Max) asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  else asm("min.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

template <class T> DEV f32 decode(u32 code);
template <class T> DEV u32 encode(f32 x);

/// Element number `part` of a word of narrow floats.
template <class T> DEV f32 widen_part(u32 word, int part) {
  if constexpr (kSame<T, bf16>) {
    return __uint_as_float(part ? word & 0xffff0000u : word << 16);
  } else if constexpr (kSame<T, f16>) {
    f32 x;
    if (part) asm("{.reg .f16 a, b; mov.b32 {a, b}, %1; cvt.f32.f16 %0, b;}" : "=f"(x) : "r"(word));
    else asm("{.reg .f16 a, b; mov.b32 {a, b}, %1; cvt.f32.f16 %0, a;}" : "=f"(x) : "r"(word));
    return x;
  } else if constexpr (kSame<T, f8e5m2>) {
    return widen_part<f16>(part % 2 ? word & 0xff00ff00u : word << 8 & 0xff00ff00u, part / 2);
  } else if constexpr (kArch >= 89) {
    u32 pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(u16(word >> part / 2 * 16)));
    return widen_part<f16>(pair, part % 2);
  } else {
    return decode<T>(word >> 8 * part & 0xff);
  }
}

/// Two narrow floats side by side, `low` first.
template <class T> DEV u32 narrow_pair(f32 low, f32 high) {
  u32 pair;
  u16 bytes;
  if constexpr (kArch < (kHalf<T> ? 80 : 89))
    pair = encode<T>(low) | encode<T>(high) << 8 * sizeof(T);
  else if constexpr (kSame<T, bf16>)
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  else if constexpr (kSame<T, f16>)
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  else {
    if constexpr (kSame<T, f8e4m3>)
      asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bytes) : "f"(high), "f"(low));
    else asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(bytes) : "f"(high), "f"(low));
    pair = bytes;
  }
  return pair;
}

}  // namespace rt
