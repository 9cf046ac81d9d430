// Launches the rmsnorm of configs/quickstart.json. Without a GPU it only looks the kernel up.
#include <redtune/redtune.hpp>

#include <iostream>

#ifdef HAVE_CUDA
#include <cuda_runtime.h>
#endif

namespace {

constexpr int64_t kRows = 37;

#ifdef HAVE_CUDA
constexpr size_t kWidth = 4096;
constexpr uint16_t kOne = 0x3F80;  // As bf16.
constexpr uint16_t kThree = 0x4040;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

std::shared_ptr<void> on_gpu(const std::vector<uint16_t>& values) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, 2 * values.size()));
  check(cudaMemcpy(memory, values.data(), 2 * values.size(), cudaMemcpyDefault));
  return {memory, cudaFree};
}

bool launch(const std::string& file) {
  const redtune::Function rmsnorm = redtune::Kernels::open(file)["rmsnorm"];
  // Zeroed once, it serves every shape of the tuned range on one stream.
  const size_t bytes = rmsnorm.workspace_bytes();
  const auto workspace = on_gpu(std::vector<uint16_t>(bytes / 2 + 1));

  std::vector<uint16_t> values(kRows * kWidth, kThree);
  const auto x = on_gpu(values);
  const auto y = on_gpu(values);
  const auto w = on_gpu(std::vector<uint16_t>(kWidth, kOne));
  const float eps = 1e-6F;
  rmsnorm.launch({kRows}, {x.get(), w.get(), &eps, y.get()}, {workspace.get(), bytes}, nullptr);

  check(cudaMemcpy(values.data(), y.get(), 2 * values.size(), cudaMemcpyDefault));
  const bool right = values == std::vector<uint16_t>(values.size(), kOne);
  std::cout << (right ? "Every row was normalised.\n" : "The result is wrong.\n");
  return right;
}
#endif

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: serve DATABASE_OR_BUNDLE");
  std::cout << redtune::Kernels::open_target(argv[1])["rmsnorm"].config({kRows}) << '\n';
#ifdef HAVE_CUDA
  if (int gpus = 0; cudaGetDeviceCount(&gpus) == cudaSuccess) return launch(argv[1]) ? 0 : 1;
#endif
  std::cout << "There is no GPU or no CUDA toolkit, so nothing was launched.\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
