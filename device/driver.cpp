#include "device/driver.h"

#include "device/device.h"

namespace redtune {

void Driver::fail(CUresult result, const char* doing) const {
  const char* name = nullptr;
  const char* text = nullptr;
  cuGetErrorName(result, &name);
  cuGetErrorString(result, &text);
  throw WorkError("CUDA failed while {}: {} ({})", doing, text != nullptr ? text : "unknown error",
                  name != nullptr ? name : "no name");
}

const Driver& driver() {
  static const Driver kDriver = [] {
    SharedLibrary library("libcuda.so.1", RTLD_NODELETE);
    if (!library)
      throw WorkError("there is no GPU: the CUDA driver (libcuda.so.1) cannot be loaded");
    Driver loaded{std::move(library)};
    loaded.check(loaded.cuInit(0), "starting the driver");
    return loaded;
  }();
  return kDriver;
}

std::string driver_version() {
  int version = 0;
  if (gpu_count() == 0 || driver().cuDriverGetVersion(&version) != CUDA_SUCCESS) return "";
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

int gpu_count() {
  try {
    int count = 0;
    return driver().cuDeviceGetCount(&count) == CUDA_SUCCESS ? count : 0;
  } catch (const WorkError&) {
    return 0;
  }
}

}  // namespace redtune
