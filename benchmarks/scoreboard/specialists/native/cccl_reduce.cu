// CUB's reductions of a whole tensor and of rows of one length. Each entry point is named
// EXTENT_OPERATION_TYPE, with PyTorch's name for the operation.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cuda/iterator>

using bf16 = __nv_bfloat16;
using Rows = cub::DeviceSegmentedReduce;
using Whole = cub::DeviceReduce;
using Add = cuda::std::plus<float>;

// What a row's argmax writes. It takes eight bytes, as an i64 index would.
template <class T>
using Best = cuda::std::pair<int, T>;

struct Mean {
  float reciprocal;
  __host__ __device__ half operator()(float sum) const { return half(sum * reciprocal); }
};
struct Square {
  __host__ __device__ float operator()(bf16 x) const { return float(x) * float(x); }
};
struct Root {
  __host__ __device__ bf16 operator()(float sum) const { return bf16(sqrtf(sum)); }
};

static auto means(half* out, int n) {
  return cuda::make_transform_output_iterator(out, Mean{1.f / n});
}
static auto roots(bf16* out) { return cuda::make_transform_output_iterator(out, Root{}); }

#define ENTRY(name, In, Out, ...)                                                     \
  extern "C" int name(void* tmp, size_t bytes, In* in, Out* out, int64_t rows, int n, \
                      cudaStream_t s) {                                               \
    return __VA_ARGS__;                                                               \
  }

ENTRY(whole_sum_f32, float, float, Whole::Sum(tmp, bytes, in, out, n, s))
ENTRY(whole_argmax_f32, float, int64_t,
      Whole::ArgMax(tmp, bytes, in, reinterpret_cast<float*>(out + 1), out, n, s))
ENTRY(whole_vector_norm_bf16, bf16, bf16,
      Whole::TransformReduce(tmp, bytes, in, roots(out), n, Add{}, Square{}, 0.f, s))
ENTRY(whole_any_bool, uint8_t, uint8_t,
      Whole::Reduce(tmp, bytes, in, out, n, cuda::std::bit_or<uint8_t>{}, uint8_t{0}, s))
ENTRY(rows_sum_f32, float, float, Rows::Sum(tmp, bytes, in, out, rows, n, s))
ENTRY(rows_sum_bf16, bf16, bf16, Rows::Reduce(tmp, bytes, in, out, rows, n, Add{}, 0.f, s))
ENTRY(rows_sum_i32, int, int64_t,
      Rows::Reduce(tmp, bytes, in, out, rows, n, cuda::std::plus<>{}, int64_t{0}, s))
ENTRY(rows_mean_f16, half, half,
      Rows::Reduce(tmp, bytes, in, means(out, n), rows, n, Add{}, 0.f, s))
ENTRY(rows_amax_f32, float, float, Rows::Max(tmp, bytes, in, out, rows, n, s))
ENTRY(rows_amax_f16, half, half, Rows::Max(tmp, bytes, in, out, rows, n, s))
ENTRY(rows_argmax_bf16, bf16, Best<bf16>, Rows::ArgMax(tmp, bytes, in, out, rows, n, s))
