// Which CUDA context a driver call is made in.
#pragma once

#include "device/driver.h"

namespace redtune {

/// Makes a context current, and puts back the caller's afterwards.
class CurrentContext {
 public:
  CurrentContext(const Driver& cuda, CUcontext context) : cuda_(cuda) {
    cuda.cuCtxGetCurrent(&previous_);
    changed_ = previous_ != context;
    if (changed_) cuda.cuCtxSetCurrent(context);
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    if (changed_) cuda_.cuCtxSetCurrent(previous_);
  }

 private:
  const Driver& cuda_;
  CUcontext previous_ = nullptr;
  bool changed_ = false;
};

/// A GPU and its primary context, which redtune shares with the CUDA runtime and PyTorch.
struct PrimaryContext {
  CUdevice device = 0;
  CUcontext context = nullptr;
};

/// The context that work on `stream` runs in: the one that the stream was made in. A default stream
/// is that of the current context if this is on the GPU, and otherwise that of the primary one.
/// Null if the driver does not tell. Throws InputError for another GPU's stream.
CUcontext context_of(const Driver& cuda, const PrimaryContext& primary, CUstream stream);

}  // namespace redtune
