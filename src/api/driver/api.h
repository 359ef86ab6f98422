// What the driver adds to a call of `cuda`: nothing works before `cuInit`, most calls need a current context
// that the program has made itself, and a few errors have other numbers than the runtime's.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "api/common/arguments.h"
#include "api/common/launch_attributes.h"

namespace warpsan::driver {

using namespace api;

CUresult result_of(Status status);

// These two work even after a failed launch. The others then give the sticky error instead.
CUresult with_system(const Body<System>& body);
CUresult with_device(CUdevice ordinal, const Body<Device>& body);
// For a call on a handle, which knows its own context or has none.
CUresult with_handles(const Body<System>& body);
CUresult with_context(const Body<Context>& body);
// Only a default stream needs a current context. `handle` is not null: see default_stream.h.
CUresult with_stream(u64 handle, const Body<const Stream>& body);
// For a call on memory, which needs one whatever its stream.
CUresult with_context_and_stream(u64 handle, const Body<const Stream>& body);

inline module::LaunchShape shape_of(const CUlaunchConfig& config) {
  return {{config.gridDimX, config.gridDimY, config.gridDimZ},
          {config.blockDimX, config.blockDimY, config.blockDimZ},
          config.sharedMemBytes};
}

inline LaunchAttributes attributes_of(const CUlaunchConfig& config) {
  return {reinterpret_cast<const cudaLaunchAttribute*>(config.attrs), config.numAttrs};
}

}  // namespace warpsan::driver
