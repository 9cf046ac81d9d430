// CUB's top-k of f32 rows, with i32 indices and no promise about ties, which is its fastest mode.
#include <cuda/__execution/determinism.h>
#include <cuda/__execution/output_ordering.h>
#include <cuda/__execution/require.h>
#include <cuda/__execution/tie_break.h>

#include <cub/device/device_batched_topk.cuh>
#include <cub/device/device_topk.cuh>
#include <cuda/argument>
#include <cuda/iterator>
#include <cuda/stream>

namespace ex = cuda::execution;

template <class T>
auto rows_of(T* data, int length) {
  return cuda::make_strided_iterator(cuda::make_counting_iterator(data), length);
}

// CUB chooses its kernel by the bounds that it knows at compile time, so it is given exact ones.
template <bool Largest, int Length, int K, class Order>
int batched(void* tmp, size_t bytes, float* in, float* values, int* indices, int rows, Order order,
            cudaStream_t s) {
  const auto needs =
      ex::require(ex::determinism::not_guaranteed, ex::tie_break::unspecified, order);
  const auto select = [](auto&&... args) {
    if constexpr (Largest) {
      return cub::DeviceBatchedTopK::MaxPairs(args...);
    } else {
      return cub::DeviceBatchedTopK::MinPairs(args...);
    }
  };
  return select(tmp, bytes, rows_of(in, Length), rows_of(values, K),
                cuda::make_constant_iterator(cuda::counting_iterator(0)), rows_of(indices, K),
                cuda::args::constant<Length>{}, cuda::args::constant<K>{},
                cuda::args::immediate{rows}, cuda::std::execution::env{cuda::stream_ref{s}, needs});
}

#define ENTRY(order, largest, length, k)                                                           \
  extern "C" int order##_##largest##_##length##_##k(                                               \
      void* tmp, size_t bytes, float* in, float* values, int* indices, int rows, cudaStream_t s) { \
    return batched<largest, length, k>(tmp, bytes, in, values, indices, rows,                      \
                                       ex::output_ordering::order, s);                             \
  }
#define SHAPE(largest, length, k) \
  ENTRY(sorted, largest, length, k) ENTRY(unsorted, largest, length, k)

// One SHAPE for each top-k of the jobs, which prepare.py writes.
#include "topk_shapes.inc"

// The whole GPU on one row. It cannot sort.
extern "C" int one_row(void* tmp, size_t bytes, float* in, float* values, int* indices, int length,
                       int k, cudaStream_t s) {
  const auto needs = ex::require(ex::determinism::not_guaranteed, ex::output_ordering::unsorted);
  return cub::DeviceTopK::MaxPairs(tmp, bytes, in, values, cuda::counting_iterator(0), indices,
                                   length, k,
                                   cuda::std::execution::env{cuda::stream_ref{s}, needs});
}
