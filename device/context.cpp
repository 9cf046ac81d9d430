#include "device/context.h"

namespace redtune {

CUcontext context_of(const Driver& cuda, const PrimaryContext& primary, CUstream stream) {
  const bool is_default =
      stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  CUcontext context = nullptr;
  if (is_default) {
    cuda.cuCtxGetCurrent(&context);
  } else if (cuda.cuStreamGetCtx(stream, &context) != CUDA_SUCCESS) {
    return nullptr;  // Some 12.x drivers refuse to tell for a green context's stream.
  }
  if (context == nullptr || context == primary.context) return primary.context;

  const CurrentContext current(cuda, context);
  CUdevice device = 0;
  cuda.check(cuda.cuCtxGetDevice(&device), "finding a stream's GPU");
  if (device == primary.device) return context;
  if (is_default) return primary.context;
  throw InputError("the stream is on GPU {}, and the table is open on GPU {}", device,
                   primary.device);
}

}  // namespace redtune
