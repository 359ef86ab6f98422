// What the runtime adds to a call of `cuda`: it starts the driver and the primary context when they are first
// needed, and keeps each thread's last error.
#pragma once

#include "api/common/arguments.h"

namespace warpsan::runtime {

using namespace api;

// Makes a failure the thread's last error.
cudaError_t remember(Status status);
cudaError_t& last_error();
// Whether the thread's next launch is a `<<<>>>`, whose result the program never sees.
bool& is_in_launch_stub();

// These two need no context, and work even after a failed launch.
cudaError_t with_system(const Body<System>& body);
cudaError_t with_device(int ordinal, const Body<Device>& body);
// These use the current context. After a failed launch they give the sticky error instead.
cudaError_t with_context(const Body<Context>& body);
// `handle` is not null: see default_stream.h.
cudaError_t with_stream(u64 handle, const Body<const Stream>& body);

inline module::LaunchShape shape_of(dim3 grid, dim3 block, size_t shared_bytes) {
  return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes};
}

}  // namespace warpsan::runtime
