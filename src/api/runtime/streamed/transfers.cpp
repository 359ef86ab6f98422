// Copies and memsets.
#include "api/common/batches.h"
#include "api/common/default_stream.h"
#include "api/runtime/copies.h"

using namespace warpsan;
using namespace warpsan::runtime;
using cuda::Extent;
using cuda::Rows;

namespace {

cudaError_t copy(const char* name, const StatusOr<cuda::Copy>& request, cudaStream_t stream) {
  return copy_in(handle_of(stream), name, [&](Context&) { return request; });
}

cudaError_t fill(const char* name, Rows to, Extent extent, int value, cudaStream_t stream) {
  return with_stream(handle_of(stream), [&](const Stream& found) {
    return cuda::issue_fill(found, Call::here(name), {to, extent, {static_cast<u8>(value)}}, mode_of(name));
  });
}

Rows rows_of(const cudaPitchedPtr& pointer) {
  return {number_of(pointer.ptr), pointer.pitch, pointer.pitch * pointer.ysize};
}

}  // namespace

cudaError_t cudaMemcpy(void* dst, const void* src, size_t count, cudaMemcpyKind kind) {
  return copy("cudaMemcpy", copy_of_bytes(dst, src, count, kind), nullptr);
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return copy("cudaMemcpyAsync", copy_of_bytes(dst, src, count, kind), stream);
}

#ifndef CUDA_API_PER_THREAD_DEFAULT_STREAM  // these two have only one name
cudaError_t cudaMemcpyPeer(void* dst, int dstDevice, const void* src, int srcDevice, size_t count) {
  if (dstDevice != 0 || srcDevice != 0) return remember(Status::kInvalidDevice);
  return copy("cudaMemcpyPeer", copy_of_bytes(dst, src, count, cudaMemcpyDeviceToDevice), nullptr);
}

cudaError_t cudaMemcpyPeerAsync(void* dst, int dstDevice, const void* src, int srcDevice, size_t count,
                                cudaStream_t stream) {
  if (dstDevice != 0 || srcDevice != 0) return remember(Status::kInvalidDevice);
  return copy("cudaMemcpyPeerAsync", copy_of_bytes(dst, src, count, cudaMemcpyDeviceToDevice), stream);
}
#endif

cudaError_t cudaMemcpy2D(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
  return copy("cudaMemcpy2D",
              copy_between({number_of(dst), dpitch}, {number_of(src), spitch}, {width, height}, kind),
              nullptr);
}

cudaError_t cudaMemcpy2DAsync(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy("cudaMemcpy2DAsync",
              copy_between({number_of(dst), dpitch}, {number_of(src), spitch}, {width, height}, kind),
              stream);
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* p) {
  return copy_in(kNullStream, "cudaMemcpy3D", [&](Context& context) { return copy_of_box(context, p); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* p, cudaStream_t stream) {
  return copy_in(handle_of(stream), "cudaMemcpy3DAsync",
                 [&](Context& context) { return copy_of_box(context, p); });
}

cudaError_t cudaMemcpyBatchAsync(void* const* dsts, const void* const* srcs, const size_t* sizes,
                                 size_t count, cudaMemcpyAttributes* attrs, size_t* attrsIdxs,
                                 size_t numAttrs, cudaStream_t stream) {
  return with_stream(handle_of(stream), [&](const Stream& found) {
    return cuda::issue_batch(found, Call::here("cudaMemcpyBatchAsync"),
                             api::batch_of(dsts, srcs, sizes, count, attrs, attrsIdxs, numAttrs));
  });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* src, size_t count, size_t offset,
                               cudaMemcpyKind kind) {
  return copy_in(kNullStream, "cudaMemcpyToSymbol",
                 [&](Context& context) { return copy_to_symbol(context, symbol, src, count, offset, kind); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* src, size_t count, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_in(handle_of(stream), "cudaMemcpyToSymbolAsync",
                 [&](Context& context) { return copy_to_symbol(context, symbol, src, count, offset, kind); });
}

cudaError_t cudaMemcpyFromSymbol(void* dst, const void* symbol, size_t count, size_t offset,
                                 cudaMemcpyKind kind) {
  return copy_in(kNullStream, "cudaMemcpyFromSymbol", [&](Context& context) {
    return copy_from_symbol(context, dst, symbol, count, offset, kind);
  });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* dst, const void* symbol, size_t count, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_in(handle_of(stream), "cudaMemcpyFromSymbolAsync", [&](Context& context) {
    return copy_from_symbol(context, dst, symbol, count, offset, kind);
  });
}

cudaError_t cudaMemset(void* devPtr, int value, size_t count) {
  return fill("cudaMemset", {number_of(devPtr), count}, {count}, value, nullptr);
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  return fill("cudaMemsetAsync", {number_of(devPtr), count}, {count}, value, stream);
}

cudaError_t cudaMemset2D(void* devPtr, size_t pitch, int value, size_t width, size_t height) {
  return fill("cudaMemset2D", {number_of(devPtr), pitch}, {width, height}, value, nullptr);
}

cudaError_t cudaMemset2DAsync(void* devPtr, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return fill("cudaMemset2DAsync", {number_of(devPtr), pitch}, {width, height}, value, stream);
}

cudaError_t cudaMemset3D(cudaPitchedPtr pitchedDevPtr, int value, cudaExtent extent) {
  return fill("cudaMemset3D", rows_of(pitchedDevPtr), {extent.width, extent.height, extent.depth}, value,
              nullptr);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr pitchedDevPtr, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return fill("cudaMemset3DAsync", rows_of(pitchedDevPtr), {extent.width, extent.height, extent.depth}, value,
              stream);
}
