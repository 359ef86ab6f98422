// Waits, event records and host functions in a stream.
#include "cudart/streamed/default_stream.h"

using namespace warpsan;
using namespace warpsan::cudart;
using engine::Stream;

namespace {

cudaError_t run_on_host(const char* name, cudaStream_t stream, std::function<void()> function) {
  return on_stream(stream, [&](Context& context, const Stream& found) {
    context.timeline().submit(found.id, from_here(name), engine::HostWork{std::move(function)});
    return Status::kSuccess;
  });
}

}  // namespace

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return on_stream(stream, [](Context& context, const Stream& found) {
    return context.timeline().wait_for(context.timeline().order().work_of(found.id));
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return on_stream(stream, [](Context& context, const Stream& found) {
    return context.timeline().query(context.timeline().order().work_of(found.id));
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return on_stream(stream, [&](Context& context, const Stream& found) {
    const auto work = context.streams().work_before(number_of(event));
    if (!work || flags != cudaEventWaitDefault) return work ? Status::kInvalidValue : work.error();
    context.timeline().submit(found.id, {}, {}, *work);
    return Status::kSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return on_stream(stream, [&](Context& context, const Stream& found) {
    return context.streams().record(number_of(event), found);
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return flags == cudaEventRecordDefault ? cudaEventRecord(event, stream) : remember(Status::kInvalidValue);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void* userData) {
  if (fn == nullptr) return remember(Status::kInvalidValue);
  return run_on_host("cudaLaunchHostFunc", stream, [=] { fn(userData); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* userData,
                                  unsigned flags) {
  if (callback == nullptr || flags != 0) return remember(Status::kInvalidValue);
  return run_on_host("cudaStreamAddCallback", stream, [=] { callback(stream, cudaSuccess, userData); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned* flags) {
  return on_stream(hStream, [&](Context&, const Stream& found) {
    return give(flags, found.blocking ? cudaStreamDefault : cudaStreamNonBlocking);
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int* priority) {
  return on_stream(hStream, [&](Context&, const Stream& found) { return give(priority, found.priority); });
}

cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long* streamId) {
  return on_stream(hStream, [&](Context&, const Stream& found) { return give(streamId, found.serial); });
}

cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int* device) {
  return on_stream(hStream, [&](Context&, const Stream&) { return give(device, 0); });
}

// Beginning a capture is unsupported, so none is ever under way.
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
  return on_stream(
      stream, [&](Context&, const Stream&) { return give(pCaptureStatus, cudaStreamCaptureStatusNone); });
}
