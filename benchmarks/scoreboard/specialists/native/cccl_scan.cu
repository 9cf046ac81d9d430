// CUB's cumulative sums: of a whole tensor, and of rows in each of its two ways. All add in f32.
#include <cuda_bf16.h>

#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_scan.cuh>
#include <cuda/cmath>
#include <cuda/iterator>

using bf16 = __nv_bfloat16;
using Add = cuda::std::plus<float>;

struct StartOfRow {
  int length;
  __host__ __device__ int operator()(int row) const { return row * length; }
};
struct RowOfElement {
  cuda::fast_mod_div<int> length;
  __host__ __device__ int operator()(int element) const { return element / length; }
};

template <class T>
int whole(void* tmp, size_t bytes, T* in, T* out, int, int n, cudaStream_t s) {
  return cub::DeviceScan::InclusiveSum(tmp, bytes, in, out, n, s);
}

template <class T>
int segmented(void* tmp, size_t bytes, T* in, T* out, int rows, int n, cudaStream_t s) {
  const auto starts = cuda::make_transform_iterator(cuda::counting_iterator(0), StartOfRow{n});
  return cub::DeviceSegmentedScan::InclusiveSegmentedScan(tmp, bytes, in, out, starts, starts + 1,
                                                          rows, Add{}, s);
}

// The keys are computed, so they cost no memory traffic.
template <class T>
int by_key(void* tmp, size_t bytes, T* in, T* out, int rows, int n, cudaStream_t s) {
  const RowOfElement row_of{cuda::fast_mod_div<int>(n)};
  const auto keys = cuda::make_transform_iterator(cuda::counting_iterator(0), row_of);
  return cub::DeviceScan::InclusiveScanByKey(tmp, bytes, keys, in, out, Add{}, rows * n,
                                             cuda::std::equal_to<>{}, s);
}

#define ENTRY(way, type, T)                                                                   \
  extern "C" int way##_cumsum_##type(void* tmp, size_t bytes, T* in, T* out, int rows, int n, \
                                     cudaStream_t s) {                                        \
    return way(tmp, bytes, in, out, rows, n, s);                                              \
  }

ENTRY(whole, f32, float)
ENTRY(segmented, f32, float)
ENTRY(segmented, bf16, bf16)
ENTRY(by_key, f32, float)
ENTRY(by_key, bf16, bf16)
