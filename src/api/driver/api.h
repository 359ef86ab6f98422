// The driver API is served by the runtime's entry points, whose handles and flags are the same.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "api/runtime/api.h"

namespace warpsan::driver {

using namespace cudart;

// `name` is that of the driver's entry point.
CUresult serve(const char* name, const std::function<cudaError_t()>& body);

inline void* pointer_of(CUdeviceptr address) { return pointer_from<void*>(address); }
inline void** pointer_of(CUdeviceptr* address) { return reinterpret_cast<void**>(address); }

inline cudaLaunchConfig_t config_of(const CUlaunchConfig& config) {
  return {{config.gridDimX, config.gridDimY, config.gridDimZ},
          {config.blockDimX, config.blockDimY, config.blockDimZ},
          config.sharedMemBytes,
          config.hStream,
          reinterpret_cast<cudaLaunchAttribute*>(config.attrs),
          config.numAttrs};
}

}  // namespace warpsan::driver

// The body of an entry point that is one runtime call.
#define WARPSAN_SERVE(runtime_call) ::warpsan::driver::serve(__func__, [&] { return runtime_call; })
