#include <array>

#include "device/context.h"
#include "device/cubin.h"
#include "device/device.h"

namespace redtune {
namespace {

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

// NOLINTNEXTLINE(performance-no-int-to-ptr)
char* pointer_to(CUdeviceptr address) { return reinterpret_cast<char*>(address); }

/// A call's grid, stream and attributes, as the driver takes them.
class LaunchConfig {
 public:
  explicit LaunchConfig(const KernelCall& call)
      : config_{.gridDimX = call.grid_x,
                .gridDimY = call.grid_y,
                .gridDimZ = 1,
                .blockDimX = call.threads,
                .blockDimY = 1,
                .blockDimZ = 1,
                .sharedMemBytes = call.shared_bytes,
                .hStream = static_cast<CUstream>(call.stream),
                .attrs = attributes_.data(),
                .numAttrs = 0} {
    if (call.cluster > 1)
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {1, call.cluster, 1};
    if (call.cooperative) {
      add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    } else if (call.early) {
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
          .programmaticStreamSerializationAllowed = 1;
    }
  }
  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;

  const CUlaunchConfig* get() const { return &config_; }

 private:
  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    CUlaunchAttribute& attribute = attributes_[config_.numAttrs++];
    attribute.id = id;
    return attribute.value;
  }

  std::array<CUlaunchAttribute, 2> attributes_;
  CUlaunchConfig config_;
};

int attribute_of(const Driver& cuda, CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  cuda.check(cuda.cuDeviceGetAttribute(&value, attribute, device), "describing the GPU");
  return value;
}

void check_architecture(const Target& gpu) {
  if (gpu.arch < kOldestArch) {
    throw WorkError("\"{}\" has compute capability {}.{}, and redtune needs 7.0 (Volta) or later",
                    gpu.name, gpu.arch / 10, gpu.arch % 10);
  }
}

Target describe(const Driver& cuda, CUdevice device) {
  const auto get = [&](CUdevice_attribute attribute) {
    return attribute_of(cuda, device, attribute);
  };
  std::array<char, 256> name{};
  cuda.check(cuda.cuDeviceGetName(name.data(), name.size(), device), "naming the GPU");
  const int major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  // This is the architecture's limit. What a partition holds is asked for each kernel.
  const bool large_clusters = major == 9 || major == 10;
  return {.name = name.data(),
          .arch = 10 * major + get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .sm_count = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .threads_per_sm = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .blocks_per_sm = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
          .shared_per_sm = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
          .shared_per_block = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
          .max_cluster = get(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0 ? 1
                         : large_clusters                             ? 16
                                                                      : 8,
          .l2_bytes = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          .bandwidth_gbs = 2e-6 * get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                           get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8,
          .clock_ghz = 1e-6 * get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
          .warp_size = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
          .registers_per_sm = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)};
}

/// Launches in the context of the caller's stream, and does its own work in the primary context.
class Gpu final : public Device {
 public:
  Gpu(int ordinal, CodeLifetime lifetime) : lifetime_(lifetime) {
    check_gpu_number(ordinal);
    cuda_.check(cuda_.cuDeviceGet(&primary_.device, ordinal), "opening the GPU");
    target_ = describe(cuda_, primary_.device);
    check_architecture(target_);
    has_pools_ =
        attribute_of(cuda_, primary_.device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0;
    cuda_.check(cuda_.cuDevicePrimaryCtxRetain(&primary_.context, primary_.device),
                "opening the GPU");
  }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() override {
    if (stream_ != nullptr) {
      cuda_.cuStreamSynchronize(stream_);
      for (CUevent event : events_) cuda_.cuEventDestroy(event);
      cuda_.cuStreamDestroy(stream_);
    }
    if (pool_ != nullptr) cuda_.cuMemPoolDestroy(pool_);
    // The last release would destroy the context, and the code in it.
    if (lifetime_ == CodeLifetime::Binary) cuda_.cuDevicePrimaryCtxRelease(primary_.device);
  }

  Backend backend() const override { return Backend::Gpu; }
  const Target& target() const override { return target_; }
  std::unique_ptr<Binary> load(std::string_view bytes) override {
    return load_cubin(primary_, bytes, lifetime_);
  }

  void launch(const KernelCall& call) override {
    const CurrentContext current = enter(call.stream);
    cuda_.check(
        cuda_.cuLaunchKernelEx(LaunchConfig(call).get(), static_cast<CUfunction>(call.kernel),
                               call.parameters, nullptr),
        "launching a kernel");
  }

  bool holds_together(const KernelCall& call, bool whole) override {
    // Drivers before 12.4 cannot tell how many SMs a partition has.
    if (call.cooperative) return whole && holds_grid(call);
    const CurrentContext current =
        whole ? CurrentContext(cuda_, primary_.context) : enter(call.stream);
    int clusters = 0;
    // The driver answers some sizes that do not fit with an error, and others with a count of 0.
    return cuda_.cuOccupancyMaxActiveClusters(&clusters, static_cast<CUfunction>(call.kernel),
                                              LaunchConfig(call).get()) == CUDA_SUCCESS &&
           clusters > 0;
  }

  bool has_whole_device(void* stream) override {
    return context_of(cuda_, primary_, static_cast<CUstream>(stream)) == primary_.context;
  }

  std::shared_ptr<char> snapshot(const char* from, i64 bytes, void* stream) override {
    constexpr CUdeviceptr kAlignment = 256;
    const CurrentContext current = enter(stream);
    auto* const queue = static_cast<CUstream>(stream);
    std::shared_ptr<char> made =
        allocate_on(queue, nullptr, bytes, static_cast<i64>(address_of(from) % kAlignment));
    cuda_.check(cuda_.cuMemcpyAsync(address_of(made.get()), address_of(from), bytes, queue),
                "copying an input that an output overlaps");
    return made;
  }

  void* stream() override { return own_stream(); }

  std::shared_ptr<char> allocate(i64 bytes, i64 offset) override {
    CUstream queue = own_stream();
    if (has_pools_ && pool_ == nullptr) create_pool();
    return allocate_on(queue, pool_, bytes, offset);
  }

  void fill(void* to, unsigned char byte, i64 bytes) override {
    if (bytes > 0)
      cuda_.check(cuda_.cuMemsetD8Async(address_of(to), byte, bytes, own_stream()),
                  "filling memory");
  }

  void copy(void* to, const void* from, i64 bytes) override {
    if (bytes > 0)
      cuda_.check(cuda_.cuMemcpyAsync(address_of(to), address_of(from), bytes, own_stream()),
                  "copying memory");
  }

  void synchronize() override {
    cuda_.check(cuda_.cuStreamSynchronize(own_stream()), "running kernels");
  }

  Replay record(const std::function<void()>& launches) override {
    CUgraph graph = nullptr;
    cuda_.check(cuda_.cuStreamBeginCapture(own_stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
                "recording launches");
    try {
      launches();
    } catch (const Error&) {
      if (cuda_.cuStreamEndCapture(stream_, &graph) == CUDA_SUCCESS) cuda_.cuGraphDestroy(graph);
      throw;
    }
    cuda_.check(cuda_.cuStreamEndCapture(stream_, &graph), "recording launches");
    CUgraphExec instance = nullptr;
    const CUresult result = cuda_.cuGraphInstantiateWithFlags(&instance, graph, 0);
    cuda_.cuGraphDestroy(graph);
    cuda_.check(result, "building a graph");
    return [this, owned = std::shared_ptr<CUgraphExec_st>(instance, cuda_.cuGraphExecDestroy)] {
      return time(owned.get());
    };
  }

 private:
  CurrentContext enter(void* stream) const {
    CUcontext context = context_of(cuda_, primary_, static_cast<CUstream>(stream));
    return {cuda_, context != nullptr ? context : primary_.context};
  }

  bool holds_grid(const KernelCall& call) const {
    if (attribute_of(cuda_, primary_.device, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) == 0)
      return false;
    const CurrentContext current(cuda_, primary_.context);
    CUfunction function = nullptr;
    int per_sm = 0;
    cuda_.check(cuda_.cuKernelGetFunction(&function, static_cast<CUkernel>(call.kernel)),
                "loading a kernel");
    cuda_.check(cuda_.cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    &per_sm, function, static_cast<int>(call.threads), call.shared_bytes),
                "asking how many blocks fit");
    return i64{per_sm} * target_.sm_count >= i64{call.grid_x} * call.grid_y;
  }

  /// With no `pool`, from the device's current one, if it has pools at all.
  std::shared_ptr<char> allocate_on(CUstream queue, CUmemoryPool pool, i64 bytes, i64 offset) {
    CUdeviceptr base = 0;
    const size_t size = bytes + offset + 1;
    const CUresult result = pool != nullptr
                                ? cuda_.cuMemAllocFromPoolAsync(&base, size, pool, queue)
                            : has_pools_ ? cuda_.cuMemAllocAsync(&base, size, queue)
                                         : cuda_.cuMemAlloc(&base, size);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
      throw OutOfMemory("the GPU is out of memory: {} more bytes do not fit", bytes);
    cuda_.check(result, "allocating memory");
    CUcontext context = nullptr;
    cuda_.cuCtxGetCurrent(&context);
    return {pointer_to(base + offset),
            [this, base, queue, context](char*) { release(base, queue, context); }};
  }

  void release(CUdeviceptr base, CUstream queue, CUcontext context) const {
    const CurrentContext current(cuda_, context);
    if (has_pools_) {
      cuda_.cuMemFreeAsync(base, queue);
    } else {
      cuda_.cuStreamSynchronize(queue);
      cuda_.cuMemFree(base);
    }
  }

  /// Trials allocate over and over, so the pool keeps what is freed. The device's default pool is
  /// the application's, and must not be set to do that.
  void create_pool() {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = primary_.device;
    cuda_.check(cuda_.cuMemPoolCreate(&pool_, &properties), "creating a memory pool");
    cuuint64_t keep_everything = ~cuuint64_t{0};
    cuda_.check(
        cuda_.cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_everything),
        "setting up the memory pool");
  }

  /// Made on first use, so that an application that only launches finds its CUDA state untouched.
  CUstream own_stream() {
    if (stream_ != nullptr) return stream_;
    cuda_.check(cuda_.cuCtxSetCurrent(primary_.context), "opening the GPU");
    cuda_.check(cuda_.cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "creating a stream");
    for (CUevent& event : events_)
      cuda_.check(cuda_.cuEventCreate(&event, CU_EVENT_DEFAULT), "creating an event");
    return stream_;
  }

  double time(CUgraphExec graph) {
    float milliseconds = 0;
    cuda_.check(cuda_.cuEventRecord(events_[0], stream_), "timing");
    cuda_.check(cuda_.cuGraphLaunch(graph, stream_), "launching a graph");
    cuda_.check(cuda_.cuEventRecord(events_[1], stream_), "timing");
    cuda_.check(cuda_.cuEventSynchronize(events_[1]), "running kernels");
    cuda_.check(cuda_.elapsed_time(&milliseconds, events_[0], events_[1]), "timing");
    return 1000.0 * milliseconds;
  }

  const Driver& cuda_ = driver();
  CodeLifetime lifetime_;
  PrimaryContext primary_;
  Target target_;
  bool has_pools_ = false;
  CUmemoryPool pool_ = nullptr;
  CUstream stream_ = nullptr;
  std::array<CUevent, 2> events_{};
};

}  // namespace

void check_gpu_number(int ordinal) {
  if (ordinal < 0 || ordinal >= gpu_count())
    throw InputError("there is no GPU number {}; this machine has {}", ordinal, gpu_count());
}

std::unique_ptr<Device> open_gpu(int ordinal, CodeLifetime lifetime) {
  return std::make_unique<Gpu>(ordinal, lifetime);
}

}  // namespace redtune
