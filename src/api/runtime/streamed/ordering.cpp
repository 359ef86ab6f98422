// Waits, event records and host functions in a stream.
#include "api/runtime/streamed/default_stream.h"

using namespace warpsan;
using namespace warpsan::cudart;

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return outside_capture(handle_of(stream), [](Context& context, const Stream& found) {
    return context.timeline().wait_for(context.timeline().order().work_of(found.id));
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return outside_capture(handle_of(stream), [](Context& context, const Stream& found) {
    return context.timeline().query(context.timeline().order().work_of(found.id));
  });
}

// In a capture, an ordinary record or wait only makes edges. An external one is a node.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  if (flags > cudaEventWaitExternal) return remember(Status::kInvalidValue);
  return about_stream(handle_of(stream), [&](Context& context, const Stream& found) {
    cuda::Captures& captures = context.captures();
    const bool is_capturing = captures.position_of(found) != nullptr;
    const StatusOr<Command> wait = event_command(context, Command::Kind::kWait, event);
    if (!wait) return wait.error();
    if (flags == cudaEventWaitExternal)
      return is_capturing ? captures.add(found, *wait) : Status::kIllegalState;
    if (is_capturing || captures.is_captured(wait->subject)) return captures.wait(found, wait->subject);
    return context.graphs().run(*wait, found.id);
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  if (flags > cudaEventRecordExternal) return remember(Status::kInvalidValue);
  return about_stream(handle_of(stream), [&](Context& context, const Stream& found) {
    cuda::Captures& captures = context.captures();
    const bool is_capturing = captures.position_of(found) != nullptr;
    const StatusOr<Command> record = event_command(context, Command::Kind::kRecord, event);
    if (!record) return record.error();
    captures.forget_event(record->subject);
    if (flags == cudaEventRecordExternal)
      return is_capturing ? captures.add(found, *record) : Status::kIllegalState;
    return is_capturing ? captures.record(record->subject, found) : context.graphs().run(*record, found.id);
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void* userData) {
  const cudaHostNodeParams parameters{fn, userData};
  return issue(handle_of(stream), [&](Context&) { return host_command("cudaLaunchHostFunc", &parameters); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* userData,
                                  unsigned flags) {
  if (callback == nullptr || flags != 0) return remember(Status::kInvalidValue);
  return outside_capture(handle_of(stream), [&](Context& context, const Stream& found) {
    context.timeline().submit(found.id, from_here("cudaStreamAddCallback"),
                              cuda::HostWork{[=] { callback(stream, cudaSuccess, userData); }});
    return Status::kSuccess;
  });
}
