// FlashInfer's two top-k algorithms for f32 rows, each with its own sort after it if asked.
#include <flashinfer/sampling.cuh>
#include <flashinfer/topk.cuh>

namespace fi = flashinfer::sampling;

// `states` must be zero before the first call. Each call leaves it ready for the next.
extern "C" int topk(float* in, float* values, int* indices, fi::RadixRowState* states, int rows,
                    int length, int k, bool filtered, bool sorted, cudaStream_t s) {
  constexpr bool kDeterministic = false;
  const cudaError_t status =
      filtered ? fi::FilteredTopK<float, int>(in, indices, values, nullptr, rows, k, length,
                                              kDeterministic, fi::TopKTieBreak::None, s, false)
               : fi::RadixTopKMultiCTA<float, int>(in, indices, values, nullptr, rows, k, length,
                                                   states, kDeterministic, s);
  if (status != cudaSuccess || !sorted) return status;
  return fi::StableSortTopKByValue(indices, values, rows, k, length, s);
}
