#include <fmt/core.h>

#include <span>

#include "cudart/streamed/default_stream.h"

using namespace warpsan;
using namespace warpsan::cudart;

namespace {

engine::LaunchShape shape_of(dim3 grid, dim3 block, size_t shared_bytes, bool cooperative) {
  return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes, cooperative};
}

cudaError_t launch(const void* function, const engine::LaunchShape& shape, void** arguments,
                   cudaStream_t stream) {
  return on_stream(stream, [&](Context& context, const engine::Stream& found) {
    return context.launch(engine::capture_host_stack(), function, shape, arguments, found.id);
  });
}

// Whether an attribute can be honoured, or changes nothing but speed.
bool is_supported(const cudaLaunchAttribute& attribute) {
  switch (attribute.id) {
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeCooperative:
    case cudaLaunchAttributePriority:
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
  return launch(func, shape_of(gridDim, blockDim, sharedMem, false), args, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args,
                                        size_t sharedMem, cudaStream_t stream) {
  return launch(func, shape_of(gridDim, blockDim, sharedMem, true), args, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* func, void** args) {
  if (config == nullptr) return remember(Status::kInvalidValue);
  bool cooperative = false;
  for (const cudaLaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    if (attribute.id == cudaLaunchAttributeCooperative) cooperative = attribute.val.cooperative != 0;
    if (is_supported(attribute)) continue;
    return call([&](Context& context) {
      return context.report_unsupported(fmt::format("launch attribute {}", static_cast<int>(attribute.id)));
    });
  }
  return launch(func, shape_of(config->gridDim, config->blockDim, config->dynamicSmemBytes, cooperative),
                args, config->stream);
}

// `<<<>>>`, whose result the program never sees.
WARPSAN_EXPORT cudaError_t __CUDART_API_PTSZ(__cudaLaunchKernel)(cudaKernel_t kernel, dim3 grid, dim3 block,
                                                                 void** arguments, size_t shared_bytes,
                                                                 cudaStream_t stream) {
  const cudaError_t error = launch(kernel, shape_of(grid, block, shared_bytes, false), arguments, stream);
  if (error == cudaSuccess) return error;
  query([&](Context& context) {
    context.note_refused_launch(engine::capture_host_stack(), cudaGetErrorName(error));
    return Status::kSuccess;
  });
  return error;
}
