// The runtime's ways to describe a copy or a memset, in the terms of `cuda`. Streams and graphs share these.
#pragma once

#include "api/runtime/api.h"

namespace warpsan::runtime {

using CopyMaker = std::function<StatusOr<cuda::Copy>(Context&)>;

StatusOr<cuda::Copy> copy_between(cuda::Rows to, cuda::Rows from, cuda::Extent extent, cudaMemcpyKind kind);
StatusOr<cuda::Copy> copy_of_bytes(const void* to, const void* from, size_t count, cudaMemcpyKind kind);
StatusOr<cuda::Copy> copy_of_box(Context& context, const cudaMemcpy3DParms* box);
StatusOr<cuda::Copy> copy_to_symbol(Context& context, const void* symbol, const void* from, size_t count,
                                    size_t offset, cudaMemcpyKind kind);
StatusOr<cuda::Copy> copy_from_symbol(Context& context, void* to, const void* symbol, size_t count,
                                      size_t offset, cudaMemcpyKind kind);
StatusOr<cuda::Fill> fill_of(const cudaMemsetParams* parameters);

// The other way, for a program that reads a node back.
cudaMemcpy3DParms parameters_of(const cuda::Copy& copy);
cudaMemsetParams parameters_of(const cuda::Fill& fill);

// `name` is the entry point's, and `stream` a handle that is not null.
cudaError_t copy_in(u64 stream, const char* name, const CopyMaker& make);

}  // namespace warpsan::runtime
