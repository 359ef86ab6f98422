// From the arguments of CUDA calls to the engine's copies, fills and commands. Streams and graphs share
// these.
#pragma once

#include "api/runtime/api.h"

namespace warpsan::cudart {

using cuda::Command;

StatusOr<cuda::Copy> copy_between(cuda::Rows to, cuda::Rows from, cuda::Extent extent, cudaMemcpyKind kind);
StatusOr<cuda::Copy> copy_of_bytes(const void* to, const void* from, size_t count, cudaMemcpyKind kind);
StatusOr<cuda::Copy> copy_of_box(Context& context, const cudaMemcpy3DParms* box);
StatusOr<cuda::Copy> copy_to_symbol(Context& context, const void* symbol, const void* from, size_t count,
                                    size_t offset, cudaMemcpyKind kind);
StatusOr<cuda::Copy> copy_from_symbol(Context& context, void* to, const void* symbol, size_t count,
                                      size_t offset, cudaMemcpyKind kind);
StatusOr<cuda::Fill> fill_of(const cudaMemsetParams* parameters);

StatusOr<Command> copy_command(Context& context, const char* name, const StatusOr<cuda::Copy>& copy);
StatusOr<Command> fill_command(Context& context, const char* name, const StatusOr<cuda::Fill>& fill);
// What a launch's attributes ask for.
struct LaunchManner {
  bool cooperative = false;
  std::optional<Dim3> cluster;
};

// Attributes that ask for nothing of this kind are passed over.
LaunchManner manner_of(const cudaLaunchConfig_t& config);
StatusOr<Command> kernel_command(Context& context, const cudaKernelNodeParams* parameters,
                                 const LaunchManner& manner = {});
StatusOr<Command> host_command(const char* name, const cudaHostNodeParams* parameters);
StatusOr<Command> event_command(Context& context, Command::Kind kind, cudaEvent_t event);
StatusOr<Command> allocation_command(Context& context, const char* name, size_t size);
Command free_command(const char* name, void* address);

}  // namespace warpsan::cudart
