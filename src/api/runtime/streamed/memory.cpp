// Allocation, and hints about managed memory, in stream order.
#include "api/common/default_stream.h"
#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::runtime;

namespace {

// With no pool, the device's current one serves.
cudaError_t allocate_from(const char* name, void** pointer, size_t size, std::optional<u64> pool,
                          cudaStream_t stream) {
  return with_stream(handle_of(stream), [&](const Stream& found) {
    if (pointer == nullptr) return Status::kInvalidValue;
    return give_pointer(pointer, cuda::allocate_in_stream(found, Call::here(name), size, pool));
  });
}

// Moving pages changes no byte, but takes its place in the stream's order.
cudaError_t move_pages(const void* pointer, size_t count, cudaStream_t stream) {
  const cudaError_t error = cudaMemAdvise(pointer, count, cudaMemAdviseSetPreferredLocation, {});
  if (error != cudaSuccess) return error;
  return with_stream(handle_of(stream), [](const Stream& found) { return cuda::issue(found, Command{}); });
}

}  // namespace

cudaError_t cudaMallocAsync(void** devPtr, size_t size, cudaStream_t hStream) {
  return allocate_from("cudaMallocAsync", devPtr, size, {}, hStream);
}

cudaError_t cudaMallocFromPoolAsync(void** ptr, size_t size, cudaMemPool_t memPool, cudaStream_t stream) {
  return allocate_from("cudaMallocFromPoolAsync", ptr, size, number_of(memPool), stream);
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
  return with_stream(handle_of(hStream), [&](const Stream& found) {
    return cuda::issue(found, cuda::free_command(Call::here("cudaFreeAsync"), number_of(devPtr)));
  });
}

cudaError_t cudaMemPrefetchAsync(const void* devPtr, size_t count, cudaMemLocation /*location*/,
                                 unsigned /*flags*/, cudaStream_t stream) {
  return move_pages(devPtr, count, stream);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* devPtr, size_t length, unsigned flags) {
  if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost && flags != cudaMemAttachSingle) {
    return remember(Status::kInvalidValue);
  }
  return move_pages(devPtr, length, stream);
}
