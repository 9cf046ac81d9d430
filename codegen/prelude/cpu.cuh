// The twins of gpu.cuh, for the CPU back end. It follows the text of ir/cpu_abi.h.
#pragma once

#define DEV inline
#define OUT_OF_LINE
#define KERNEL(...) static void
#define UNROLL
#define UNROLL_BY_4
#define NO_UNROLL
#define threadIdx rt::machine->thread
#define blockIdx rt::machine->block
#define gridDim rt::machine->grid

#define LIBM(name, ...)                        \
  extern "C" double name(__VA_ARGS__(double)); \
  extern "C" float name##f(__VA_ARGS__(float));
#define ONE(T) T
#define TWO(T) T, T
#define THREE(T) T, T, T
LIBM(fabs, ONE)
LIBM(sqrt, ONE)
LIBM(exp, ONE)
LIBM(exp2, ONE)
LIBM(log, ONE)
LIBM(log2, ONE)
LIBM(log1p, ONE)
LIBM(expm1, ONE)
LIBM(tanh, ONE)
LIBM(erf, ONE)
LIBM(floor, ONE)
LIBM(ceil, ONE)
LIBM(rint, ONE)
LIBM(trunc, ONE)
LIBM(sin, ONE)
LIBM(cos, ONE)
LIBM(pow, TWO)
LIBM(fmod, TWO)
LIBM(fmin, TWO)
LIBM(fmax, TWO)
LIBM(hypot, TWO)
LIBM(atan2, TWO)
LIBM(copysign, TWO)
LIBM(fma, THREE)
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }

/// Gives the host a way to call kernel `name` with an array of pointers to its parameters.
#define CPU_ENTRY(name)                                                               \
  extern "C" void cpu_##name(redtune::CpuMachine* machine, void* const* parameters) { \
    rt::machine = machine;                                                            \
    rt::call(rt::name, parameters);                                                   \
  }

namespace rt {

static redtune::CpuMachine* machine;

template <class... Parameters> void call(void (*kernel)(Parameters...), void* const* next) {
  struct InOrder {
    InOrder(void (*kernel)(Parameters...), Parameters... parameters) { kernel(parameters...); }
  };
  InOrder{kernel, *static_cast<Parameters*>(*next++)...};
}

template <class To, class From> To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof(To));
  return to;
}

template <class T> T* shared_at(int offset) {
  return reinterpret_cast<T*>(machine->shared + offset);
}

template <int Bytes> Unit<Bytes> read(const void* from) {
  machine->check_access(from, Bytes);
  return *static_cast<const Unit<Bytes>*>(from);
}
template <int Bytes> void write(void* to, Unit<Bytes> unit) {
  machine->check_access(to, Bytes);
  *static_cast<Unit<Bytes>*>(to) = unit;
}
DEV u32 read_coherent(const u32* from) { return read<4>(from).word[0]; }

DEV void prefetch(const void* global) { machine->check_access(global, 1); }
DEV void prefetch_bulk(u64 address, u32 bytes) {
  machine->check_access(reinterpret_cast<const void*>(address), 16);
  machine->check_access(reinterpret_cast<const void*>(address + bytes - 16), 16);
}

template <int Bytes> void copy_async(void* shared, const void* global) {
  write(shared, read<Bytes>(global));
}
DEV void await_copies() {}

DEV void make_opaque(u32&) {}
DEV void assume(bool fact) {
  if (!fact) machine->check_access(nullptr, 1);
}

DEV void sync_block() { machine->sync_block(); }
DEV void leave_barriers() { machine->leave_barriers(); }
DEV void sync_warp() { machine->shuffle(~0u, 0, threadIdx.x % 32); }
DEV u32 shuffle_xor(u32 mask, u32 word, int distance) {
  return machine->shuffle(mask, word, threadIdx.x % 32 ^ distance);
}
DEV u32 shuffle_from(u32 mask, u32 word, int lane) { return machine->shuffle(mask, word, lane); }

constexpr bool kHasWarpFolds = true;
template <bool Max> i32 extreme_in_warp(i32 x) {
  for (int distance = 16; distance > 0; distance /= 2) {
    const i32 other = shuffle_xor(~0u, x, distance);
    if (Max ? other > x : other < x) x = other;
  }
  return x;
}
DEV i32 sum_in_warp(i32 x) {
  for (int distance = 16; distance > 0; distance /= 2) x = u32(x) + shuffle_xor(~0u, x, distance);
  return x;
}
DEV bool any_in_warp(bool x) { return extreme_in_warp<true>(x); }
DEV u32 ballot(bool x) { return sum_in_warp(u32(x) << threadIdx.x % 32); }

DEV void assume_shared(const void*) {}
DEV int count_up(int* count) {
  machine->check_access(count, 4);
  return (*count)++;
}
DEV int count_bits(u32 x) { return __builtin_popcount(x); }
DEV int bit_width(u64 x) { return x == 0 ? 0 : 64 - __builtin_clzll(x); }

DEV u32 take_ticket(u32* counter, u32 last) {
  const u32 ticket = read_coherent(counter);
  *counter = ticket >= last ? 0 : ticket + 1;
  return ticket;
}

DEV u32 take_number(u32* counter, u32 last) { return take_ticket(counter, last); }

DEV void write_slot(u64* slot, u64 content) { write(slot, bit_cast<Unit<8>>(content)); }
/// Blocks run one after the other here, so a slot that is empty would stay so.
DEV u64 read_slot(const u64* slot) {
  const u64 content = bit_cast<u64>(read<8>(slot));
  if (content == 0) machine->fail("a wait for a block that has not started");
  return content;
}

DEV void meet(u32* counter, u32 blocks) {
  take_ticket(counter, 2 * blocks - 1);
  machine->await_arrivals(counter);
  take_ticket(counter, 2 * blocks - 1);
}

DEV void await_previous_kernel() {}

DEV void cluster_announce() { machine->cluster_arrive(); }
DEV void cluster_await_peers() { machine->cluster_wait(); }

// An mbarrier holds the bytes still to come, and kNotYetExpected more until mbarrier_expect_tx().
constexpr u64 kNotYetExpected = 1ull << 32;
DEV void mbarrier_init(u64* mbarrier) { *mbarrier = kNotYetExpected; }
DEV void mbarrier_expect_tx(u64* mbarrier, u32 bytes) { *mbarrier += bytes - kNotYetExpected; }
DEV void st_async(u32 word, u32* to, u64* mbarrier, u32 peer) {
  __builtin_memcpy(machine->in_peer(to, peer), &word, 4);
  *static_cast<u64*>(machine->in_peer(mbarrier, peer)) -= 4;
}
DEV void mbarrier_wait(u64* mbarrier) { machine->await_zero(mbarrier); }

DEV f32 flushed(f32 x) { return fabsf(x) < 0x1p-126f ? copysignf(0, x) : x; }
DEV f32 fast_exp2(f32 x) { return flushed(exp2f(x)); }
DEV f32 fast_inverse(f32 x) { return flushed(1 / flushed(x)); }

DEV bool are_ordered(f32 a, f32 b) { return a == a && b == b; }
template <bool Max, class Bits, class T> DEV T extreme_by_comparing(T a, T b, bool ordered);
template <bool Max> f32 extreme_f32(f32 a, f32 b) {
  return extreme_by_comparing<Max, u32>(a, b, are_ordered(a, b));
}

template <class T> DEV f32 decode(u32 code);
template <class T> DEV u32 encode(f32 x);

template <class T> f32 widen_part(u32 word, int part) {
  constexpr int kBits = 8 * sizeof(T);
  return decode<T>(word >> kBits * part & ((1 << kBits) - 1));
}
template <class T> u32 narrow_pair(f32 low, f32 high) {
  return encode<T>(low) | encode<T>(high) << 8 * sizeof(T);
}

template <bool Signed> i32 add_bytes(i32 sum, u32 word) {
  for (int i = 0; i < 4; ++i) sum += Signed ? i8(word >> 8 * i) : u8(word >> 8 * i);
  return sum;
}

constexpr bool kComparesPairs = true;
template <class T, bool Max> u32 extreme_pair(u32 a, u32 b) {
  return narrow_pair<T>(extreme_f32<Max>(widen_part<T>(a, 0), widen_part<T>(b, 0)),
                        extreme_f32<Max>(widen_part<T>(a, 1), widen_part<T>(b, 1)));
}

}  // namespace rt
