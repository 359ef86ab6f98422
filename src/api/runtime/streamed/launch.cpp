#include <utility>

#include "api/common/default_stream.h"
#include "api/common/error_texts.h"
#include "api/common/launch_attributes.h"
#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::runtime;

namespace {

cudaError_t launch(const cuda::KernelLaunch& kernel, cudaStream_t stream, LaunchAttributes attributes = {}) {
  const bool is_unseen = std::exchange(is_in_launch_stub(), false);
  const cudaError_t error = with_stream(
      handle_of(stream), [&](const Stream& found) { return launch_with(found, kernel, attributes); });
  if (error == cudaSuccess || !is_unseen) return error;
  with_system([&](System& system) {
    system.note_refused_launch(source::capture_host_stack(), runtime_error_name(error));
    return Status::kSuccess;
  });
  return error;
}

}  // namespace

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args, size_t sharedMem,
                             cudaStream_t stream) {
  return launch({func, shape_of(gridDim, blockDim, sharedMem), args}, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args,
                                        size_t sharedMem, cudaStream_t stream) {
  module::LaunchShape shape = shape_of(gridDim, blockDim, sharedMem);
  shape.cooperative = true;
  return launch({func, shape, args}, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* func, void** args) {
  if (config == nullptr) return remember(Status::kInvalidValue);
  return launch({func, shape_of(config->gridDim, config->blockDim, config->dynamicSmemBytes), args},
                config->stream, {config->attrs, config->numAttrs});
}

// nvcc 13's `<<<>>>`. That of nvcc 12 calls cudaLaunchKernel.
WARPSAN_EXPORT cudaError_t __CUDART_API_PTSZ(__cudaLaunchKernel)(cudaKernel_t kernel, dim3 grid, dim3 block,
                                                                 void** arguments, size_t shared_bytes,
                                                                 cudaStream_t stream) {
  return launch({kernel, shape_of(grid, block, shared_bytes), arguments}, stream);
}
