// FlashInfer's CUDA C++ norms and softmax.
#include <flashinfer/norm.cuh>
#include <flashinfer/sampling.cuh>

using bf16 = __nv_bfloat16;

// The scoreboard lets no call overlap the one before it.
constexpr bool kDependentLaunch = false;

extern "C" int rmsnorm_bf16(bf16* x, bf16* w, bf16* y, int rows, int n, cudaStream_t s) {
  return flashinfer::norm::RMSNorm(x, w, y, rows, n, n, n, 1e-6f, kDependentLaunch, s);
}

extern "C" int add_rmsnorm_bf16(bf16* x, bf16* res, bf16* w, int rows, int n, cudaStream_t s) {
  return flashinfer::norm::FusedAddRMSNorm(x, res, w, rows, n, n, n, 1e-6f, kDependentLaunch, s);
}

extern "C" int softmax_f32(void* tmp, size_t bytes, float* x, float* y, int rows, int n,
                           cudaStream_t s) {
  return flashinfer::sampling::OnlineSoftmax<float>(x, y, rows, n, nullptr, 1.f, tmp, bytes,
                                                    kDependentLaunch, s);
}
