// Waits, event records and host functions in a stream.
#include "api/common/default_stream.h"
#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::runtime;

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return with_stream(handle_of(stream), [](const Stream& found) {
    return cuda::synchronize_stream(found, "cudaStreamSynchronize");
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return with_stream(handle_of(stream),
                     [](const Stream& found) { return cuda::query_stream(found, "cudaStreamQuery"); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return with_stream(handle_of(stream), [&](const Stream& found) {
    return cuda::wait_for_event(found, number_of(event), flags);
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return with_stream(handle_of(stream),
                     [&](const Stream& found) { return cuda::record_event(found, number_of(event), flags); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void* userData) {
  return with_stream(handle_of(stream), [&](const Stream& found) {
    return cuda::issue(found, cuda::host_command(Call::here("cudaLaunchHostFunc"), {fn, userData}));
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* userData,
                                  unsigned flags) {
  if (callback == nullptr || flags != 0) return remember(Status::kInvalidValue);
  return with_stream(handle_of(stream), [&](const Stream& found) {
    return cuda::add_callback(found, Call::here("cudaStreamAddCallback"),
                              [=] { callback(stream, cudaSuccess, userData); });
  });
}
