// Allocation, and hints about managed memory, in stream order.
#include "api/runtime/streamed/default_stream.h"
#include "api/runtime/tuning.h"

using namespace warpsan;
using namespace warpsan::cudart;

namespace {

// With no pool, the device's current one serves.
cudaError_t allocate_from(const char* name, void** pointer, size_t size, std::optional<u64> pool,
                          cudaStream_t stream) {
  const CommandMaker reserve = [&](Context& context) -> StatusOr<Command> {
    if (pointer == nullptr || (pool && !tuning().pools.contains(*pool)))
      return cuda::refuse(Status::kInvalidValue);
    StatusOr<Command> command = allocation_command(context, name, size);
    if (command) *pointer = pointer_from<void*>(command->subject);
    return command;
  };
  return issue(handle_of(stream), reserve, [&](Context& context, const Stream& found) {
    const StatusOr<Command> command = reserve(context);
    if (!command) return command.error();
    return context.memory().allocate_in_stream(command->call, command->subject,
                                               pool.value_or(tuning().current_pool), found.id);
  });
}

// Moving pages changes no byte, but takes its place in the stream's order.
cudaError_t move_pages(const void* pointer, size_t count, cudaStream_t stream) {
  const cudaError_t error = cudaMemAdvise(pointer, count, cudaMemAdviseSetPreferredLocation, {});
  return error != cudaSuccess ? error : issue(handle_of(stream), [](Context&) { return Command{}; });
}

}  // namespace

cudaError_t cudaMallocAsync(void** devPtr, size_t size, cudaStream_t hStream) {
  return allocate_from("cudaMallocAsync", devPtr, size, {}, hStream);
}

cudaError_t cudaMallocFromPoolAsync(void** ptr, size_t size, cudaMemPool_t memPool, cudaStream_t stream) {
  return allocate_from("cudaMallocFromPoolAsync", ptr, size, number_of(memPool), stream);
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
  return issue(handle_of(hStream), [&](Context&) { return free_command("cudaFreeAsync", devPtr); });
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
