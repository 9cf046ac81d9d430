#include "device/cubin.h"

#include <charconv>
#include <map>

namespace redtune {
namespace {

/// The major CUDA version in the note that the assembler leaves in a cubin, or 0 if it has none.
int cuda_release_of(std::string_view cubin) {
  constexpr std::string_view kLead = "Cuda compilation tools, release ";
  int major = 0;
  if (const size_t at = cubin.find(kLead); at != std::string_view::npos)
    std::from_chars(cubin.data() + at + kLead.size(), cubin.data() + cubin.size(), major);
  return major;
}

class Cubin final : public Binary {
 public:
  Cubin(const PrimaryContext& primary, std::string_view bytes, CodeLifetime lifetime)
      : primary_(primary), lifetime_(lifetime), release_(cuda_release_of(bytes)) {
    const CurrentContext current(cuda_, primary_.context);
    check_loaded(
        cuda_.cuLibraryLoadData(&library_, bytes.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading a kernel");
  }
  Cubin(const Cubin&) = delete;
  Cubin& operator=(const Cubin&) = delete;
  ~Cubin() override {
    if (lifetime_ == CodeLifetime::Process) return;
    const CurrentContext current(cuda_, primary_.context);
    cuda_.cuLibraryUnload(library_);
  }

  void* kernel(const Launch& launch) override {
    constexpr i64 kSharedWithoutOptIn = 48 << 10;
    constexpr int kPortableCluster = 8;
    CUkernel kernel = find(launch.kernel);
    // Several plans may share this kernel, so its limit only ever grows.
    i64& allowed = shared_limits_.emplace(kernel, kSharedWithoutOptIn).first->second;
    if (launch.max_shared_bytes > allowed) {
      allowed = launch.max_shared_bytes;
      set(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(allowed),
          "reserving shared memory");
    }
    if (launch.cluster > kPortableCluster) {
      set(kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1,
          "allowing large clusters");
    }
    return kernel;
  }

 private:
  CUkernel find(const std::string& name) const {
    const CurrentContext current(cuda_, primary_.context);
    CUkernel kernel = nullptr;
    check_loaded(cuda_.cuLibraryGetKernel(&kernel, library_, name.c_str()), "finding a kernel");
    // Otherwise the driver puts off loading until the first launch, which may then synchronise.
    CUfunction loaded = nullptr;
    check_loaded(cuda_.cuKernelGetFunction(&loaded, kernel), "loading a kernel");
    return kernel;
  }

  void set(CUkernel kernel, CUfunction_attribute attribute, int value, const char* doing) const {
    const CurrentContext current(cuda_, primary_.context);
    cuda_.check(cuda_.cuKernelSetAttribute(attribute, value, kernel, primary_.device), doing);
  }

  /// A driver may happen to load a later release's code, so the versions only explain a failure.
  void check_loaded(CUresult result, const char* doing) const {
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_OUT_OF_MEMORY &&
        release_ > cuda_.version() / 1000) {
      throw WorkError(
          "the kernels were compiled by NVRTC {0}, and the driver serves only CUDA {1}; install a "
          "driver for CUDA {0}, or compile them with NVRTC {2}: pip install 'redtune[cu{2}]', or "
          "set REDTUNE_NVRTC to a libnvrtc.so.{2}",
          release_, driver_version(), cuda_.version() / 1000);
    }
    cuda_.check(result, doing);
  }

  const Driver& cuda_ = driver();
  PrimaryContext primary_;
  CodeLifetime lifetime_;
  int release_;
  CUlibrary library_ = nullptr;
  std::map<CUkernel, i64> shared_limits_;
};

}  // namespace

std::unique_ptr<Binary> load_cubin(const PrimaryContext& primary, std::string_view bytes,
                                   CodeLifetime lifetime) {
  return std::make_unique<Cubin>(primary, bytes, lifetime);
}

}  // namespace redtune
