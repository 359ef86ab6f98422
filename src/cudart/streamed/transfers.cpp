// Copies, memsets, and allocation in stream order.
#include "cudart/streamed/default_stream.h"

using namespace warpsan;
using namespace warpsan::cudart;
using engine::Extent;
using engine::Form;
using engine::Rows;
using engine::Stream;

namespace {

Form form_of(std::string_view name) {
  return name.ends_with("Async") ? Form::kAsynchronous : Form::kSynchronous;
}

cudaError_t copy(const char* name, Rows to, Rows from, Extent extent, cudaMemcpyKind kind,
                 cudaStream_t stream) {
  return on_stream(stream, [&](Context& context, const Stream& found) {
    if (kind > cudaMemcpyDefault) return Status::kInvalidCopyDirection;
    const bool within_device = kind == cudaMemcpyDeviceToDevice;
    const engine::Copy request{to, from, extent, within_device || kind == cudaMemcpyHostToDevice,
                               within_device || kind == cudaMemcpyDeviceToHost};
    return context.memory().copy(from_here(name), request, found.id, form_of(name));
  });
}

cudaError_t copy_bytes(const char* name, const void* to, const void* from, size_t count, cudaMemcpyKind kind,
                       cudaStream_t stream) {
  return copy(name, {number_of(to), count}, {number_of(from), count}, {count}, kind, stream);
}

// `direction` is the kind that a copy between the symbol and the host has.
cudaError_t copy_symbol(const char* name, const void* symbol, size_t offset, const void* other, size_t count,
                        cudaMemcpyKind kind, cudaMemcpyKind direction, cudaStream_t stream) {
  const void* address = nullptr;
  const cudaError_t error = call([&](Context& context) {
    const auto variable = context.loader().find_variable(symbol, engine::capture_host_stack());
    if (!variable) return variable.error();
    if (offset > variable->size || count > variable->size - offset) return Status::kInvalidValue;
    if (kind != direction && kind < cudaMemcpyDeviceToDevice) return Status::kInvalidCopyDirection;
    return give_pointer(&address, variable->address + offset);
  });
  if (error != cudaSuccess) return error;
  const bool is_to_symbol = direction == cudaMemcpyHostToDevice;
  return copy_bytes(name, is_to_symbol ? address : other, is_to_symbol ? other : address, count, kind,
                    stream);
}

cudaError_t fill(const char* name, Rows to, Extent extent, int value, cudaStream_t stream) {
  return on_stream(stream, [&](Context& context, const Stream& found) {
    return context.memory().fill(from_here(name), to, extent, static_cast<u8>(value), found.id,
                                 form_of(name));
  });
}

}  // namespace

cudaError_t cudaMemcpy(void* dst, const void* src, size_t count, cudaMemcpyKind kind) {
  return copy_bytes("cudaMemcpy", dst, src, count, kind, nullptr);
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return copy_bytes("cudaMemcpyAsync", dst, src, count, kind, stream);
}

cudaError_t cudaMemcpy2D(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
  return copy("cudaMemcpy2D", {number_of(dst), dpitch}, {number_of(src), spitch}, {width, height}, kind,
              nullptr);
}

cudaError_t cudaMemcpy2DAsync(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy("cudaMemcpy2DAsync", {number_of(dst), dpitch}, {number_of(src), spitch}, {width, height}, kind,
              stream);
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* src, size_t count, size_t offset,
                               cudaMemcpyKind kind) {
  return copy_symbol("cudaMemcpyToSymbol", symbol, offset, src, count, kind, cudaMemcpyHostToDevice, nullptr);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* src, size_t count, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_symbol("cudaMemcpyToSymbolAsync", symbol, offset, src, count, kind, cudaMemcpyHostToDevice,
                     stream);
}

cudaError_t cudaMemcpyFromSymbol(void* dst, const void* symbol, size_t count, size_t offset,
                                 cudaMemcpyKind kind) {
  return copy_symbol("cudaMemcpyFromSymbol", symbol, offset, dst, count, kind, cudaMemcpyDeviceToHost,
                     nullptr);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* dst, const void* symbol, size_t count, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_symbol("cudaMemcpyFromSymbolAsync", symbol, offset, dst, count, kind, cudaMemcpyDeviceToHost,
                     stream);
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

cudaError_t cudaMallocAsync(void** devPtr, size_t size, cudaStream_t hStream) {
  return on_stream(hStream, [&](Context& context, const Stream&) {
    if (devPtr == nullptr) return Status::kInvalidValue;
    return give_pointer(devPtr, context.memory().allocate_stream_ordered(from_here("cudaMallocAsync"), size));
  });
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
  return on_stream(hStream, [&](Context& context, const Stream& found) {
    return context.memory().free_in_stream(from_here("cudaFreeAsync"), number_of(devPtr), found.id);
  });
}

// Moving pages changes no byte, but takes its place in the stream's order.
cudaError_t cudaMemPrefetchAsync(const void* devPtr, size_t count, cudaMemLocation location,
                                 unsigned /*flags*/, cudaStream_t stream) {
  const cudaError_t error = cudaMemAdvise(devPtr, count, cudaMemAdviseSetPreferredLocation, location);
  if (error != cudaSuccess) return error;
  return on_stream(stream, [&](Context& context, const Stream& found) {
    context.timeline().submit(found.id, {}, {});
    return Status::kSuccess;
  });
}
