// CUB's reduction of segments that are given by offsets, for a vector and for the rows of a matrix.
#include <cub/device/device_segmented_reduce.cuh>
#include <cuda/cmath>
#include <cuda/iterator>

// CUB reduces along one axis only. So a matrix is shown to it as one vector of packs, strip of
// columns after strip, and each segment of each strip is a segment of that vector.
struct alignas(16) Pack {
  static constexpr int kColumns = 8;  // One 32-byte sector, so that no load wastes any.
  float column[kColumns];
};

struct AddPacks {
  __host__ __device__ Pack operator()(Pack a, const Pack& b) const {
    for (int c = 0; c < Pack::kColumns; ++c) a.column[c] += b.column[c];
    return a;
  }
};

struct LoadPack {
  const Pack* matrix;
  cuda::fast_mod_div<int> rows;
  int strips;
  __host__ __device__ Pack operator()(int i) const { return matrix[i % rows * strips + i / rows]; }
};

// The strips of one segment are numbered in a row, so blocks that run together share cache lines.
struct Bound {
  const int64_t* offsets;
  int rows, strips;
  __host__ __device__ int operator()(int i) const {
    return i % strips * rows + static_cast<int>(offsets[i / strips]);
  }
};

struct StorePack {
  Pack* out;
  const int64_t* offsets;
  int strips;
  bool mean;
  __host__ __device__ void operator()(int i, Pack sum) const {
    const int64_t count = mean ? offsets[i / strips + 1] - offsets[i / strips] : 1;
    if (count > 1) {
      for (float& column : sum.column) column /= static_cast<float>(count);
    }
    out[i] = sum;
  }
};

extern "C" int vector_segments(void* tmp, size_t bytes, const float* in, const int64_t* offsets,
                               float* out, int segments, cudaStream_t s) {
  return cub::DeviceSegmentedReduce::Sum(tmp, bytes, in, out, segments, offsets, offsets + 1, s);
}

extern "C" int matrix_segments(void* tmp, size_t bytes, const Pack* in, const int64_t* offsets,
                               Pack* out, int segments, int rows, int columns, bool mean,
                               cudaStream_t s) {
  if (columns % Pack::kColumns != 0) return cudaErrorInvalidValue;
  const int strips = columns / Pack::kColumns;
  const auto each = [](auto f) {
    return cuda::make_transform_iterator(cuda::counting_iterator(0), f);
  };
  return cub::DeviceSegmentedReduce::Reduce(
      tmp, bytes, each(LoadPack{in, cuda::fast_mod_div<int>(rows), strips}),
      cuda::make_tabulate_output_iterator(StorePack{out, offsets, strips, mean}), segments * strips,
      each(Bound{offsets, rows, strips}), each(Bound{offsets + 1, rows, strips}), AddPacks{},
      Pack{}, s);
}
