// Creating, destroying and asking about streams and events.
#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::runtime;

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* pStream, unsigned flags, int priority) {
  return with_context([&](Context& context) {
    if (pStream == nullptr) return Status::kInvalidValue;
    return give_pointer(pStream, context.system().streams().create(context, flags, priority));
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned flags) {
  return cudaStreamCreateWithPriority(pStream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t* pStream) {
  return cudaStreamCreateWithFlags(pStream, cudaStreamDefault);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return with_context(
      [&](Context& context) { return context.system().streams().destroy(number_of(stream)); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return with_context([&](Context& context) {
    if (event == nullptr) return Status::kInvalidValue;
    return give_pointer(event, context.system().streams().create_event(context, flags));
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return with_context(
      [&](Context& context) { return context.system().streams().destroy_event(number_of(event)); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return with_context([&](Context& context) {
    return cuda::synchronize_event(context.system(), number_of(event), "cudaEventSynchronize");
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return with_context([&](Context& context) {
    return cuda::query_event(context.system(), number_of(event), "cudaEventQuery");
  });
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  return with_context([&](Context& context) {
    return give(ms, context.system().streams().milliseconds_between(number_of(start), number_of(end),
                                                                    "cudaEventElapsedTime"));
  });
}
