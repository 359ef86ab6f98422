#include <fmt/core.h>

#include <span>

#include "api/runtime/streamed/default_stream.h"

using namespace warpsan;
using namespace warpsan::cudart;

namespace {

cudaError_t launch(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                   cudaStream_t stream, const LaunchManner& manner = {}) {
  const cudaKernelNodeParams parameters{const_cast<void*>(function), grid, block,
                                        static_cast<unsigned>(std::min<size_t>(shared_bytes, ~0U)),
                                        arguments};
  const bool is_unseen = std::exchange(is_in_launch_stub(), false);
  const cudaError_t error = issue(
      handle_of(stream), [&](Context& context) { return kernel_command(context, &parameters, manner); });
  if (error == cudaSuccess || !is_unseen) return error;
  query([&](Context& context) {
    context.note_refused_launch(source::capture_host_stack(), cudaGetErrorName(error));
    return Status::kSuccess;
  });
  return error;
}

// Whether an attribute can be honoured, or changes nothing but speed.
bool is_supported(const cudaLaunchAttribute& attribute) {
  switch (attribute.id) {
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeCooperative:
    case cudaLaunchAttributeClusterDimension:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
    // It allows a launch to start early, and never requires it.
    case cudaLaunchAttributeProgrammaticStreamSerialization:
      return true;
    default:
      return false;
  }
}

}  // namespace

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args, size_t sharedMem,
                             cudaStream_t stream) {
  return launch(func, gridDim, blockDim, args, sharedMem, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args,
                                        size_t sharedMem, cudaStream_t stream) {
  return launch(func, gridDim, blockDim, args, sharedMem, stream, {.cooperative = true});
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* func, void** args) {
  if (config == nullptr) return remember(Status::kInvalidValue);
  for (const cudaLaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    if (!is_supported(attribute))
      return refuse_feature(fmt::format("launch attribute {}", static_cast<int>(attribute.id)));
  }
  return launch(func, config->gridDim, config->blockDim, args, config->dynamicSmemBytes, config->stream,
                manner_of(*config));
}

// nvcc 13's `<<<>>>`. That of nvcc 12 calls cudaLaunchKernel.
WARPSAN_EXPORT cudaError_t __CUDART_API_PTSZ(__cudaLaunchKernel)(cudaKernel_t kernel, dim3 grid, dim3 block,
                                                                 void** arguments, size_t shared_bytes,
                                                                 cudaStream_t stream) {
  return launch(kernel, grid, block, arguments, shared_bytes, stream);
}
