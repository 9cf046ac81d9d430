// The CUDA driver, loaded on first use so that redtune starts on machines without one.
#pragma once

#include <cuda.h>

#include "device/shared_library.h"

namespace redtune {

struct Driver {
  SharedLibrary library;
  REDTUNE_IMPORT(cuInit);
  REDTUNE_IMPORT(cuDriverGetVersion);
  REDTUNE_IMPORT(cuGetErrorName);
  REDTUNE_IMPORT(cuGetErrorString);
  REDTUNE_IMPORT(cuDeviceGet);
  REDTUNE_IMPORT(cuDeviceGetCount);
  REDTUNE_IMPORT(cuDeviceGetName);
  REDTUNE_IMPORT(cuDeviceGetAttribute);
  REDTUNE_IMPORT(cuDeviceGetDefaultMemPool);
  REDTUNE_IMPORT(cuDevicePrimaryCtxRetain);
  REDTUNE_IMPORT(cuDevicePrimaryCtxRelease);
  REDTUNE_IMPORT(cuCtxGetCurrent);
  REDTUNE_IMPORT(cuCtxSetCurrent);
  REDTUNE_IMPORT(cuModuleLoadData);
  REDTUNE_IMPORT(cuModuleUnload);
  REDTUNE_IMPORT(cuModuleGetFunction);
  REDTUNE_IMPORT(cuFuncSetAttribute);
  REDTUNE_IMPORT(cuLaunchKernelEx);
  REDTUNE_IMPORT(cuMemPoolSetAttribute);
  REDTUNE_IMPORT(cuMemAllocAsync);
  REDTUNE_IMPORT(cuMemFreeAsync);
  REDTUNE_IMPORT(cuMemsetD8Async);
  REDTUNE_IMPORT(cuMemcpyAsync);
  REDTUNE_IMPORT(cuStreamCreate);
  REDTUNE_IMPORT(cuStreamDestroy);
  REDTUNE_IMPORT(cuStreamSynchronize);
  REDTUNE_IMPORT(cuStreamBeginCapture);
  REDTUNE_IMPORT(cuStreamEndCapture);
  REDTUNE_IMPORT(cuGraphInstantiateWithFlags);
  REDTUNE_IMPORT(cuGraphLaunch);
  REDTUNE_IMPORT(cuGraphDestroy);
  REDTUNE_IMPORT(cuGraphExecDestroy);
  REDTUNE_IMPORT(cuEventCreate);
  REDTUNE_IMPORT(cuEventDestroy);
  REDTUNE_IMPORT(cuEventRecord);
  REDTUNE_IMPORT(cuEventSynchronize);
  REDTUNE_IMPORT(cuEventElapsedTime);

  /// Throws a WorkError that says what failed while `doing` what.
  void check(CUresult result, const char* doing) const {
    if (result != CUDA_SUCCESS) fail(result, doing);
  }
  [[noreturn]] void fail(CUresult result, const char* doing) const;
};

/// Throws WorkError if there is no working driver.
const Driver& driver();

}  // namespace redtune
