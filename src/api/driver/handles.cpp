// Streams, events and graphs.
#include "api/driver/api.h"

using namespace warpsan;
using namespace warpsan::driver;

CUresult cuStreamCreateWithPriority(CUstream* phStream, unsigned flags, int priority) {
  return with_context([&](Context& context) {
    if (phStream == nullptr) return Status::kInvalidValue;
    return give_pointer(phStream, context.system().streams().create(context, flags, priority));
  });
}

CUresult cuStreamCreate(CUstream* phStream, unsigned Flags) {
  return cuStreamCreateWithPriority(phStream, Flags, 0);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return mode == nullptr ? CUDA_ERROR_INVALID_VALUE
                         : result_of(give(mode, cuda::exchange_capture_mode(*mode)));
}

CUresult cuStreamDestroy(CUstream hStream) {
  return with_handles([&](System& system) { return system.streams().destroy(number_of(hStream)); });
}

CUresult cuEventCreate(CUevent* phEvent, unsigned Flags) {
  return with_context([&](Context& context) {
    if (phEvent == nullptr) return Status::kInvalidValue;
    return give_pointer(phEvent, context.system().streams().create_event(context, Flags));
  });
}

CUresult cuEventQuery(CUevent hEvent) {
  return with_handles(
      [&](System& system) { return cuda::query_event(system, number_of(hEvent), "cuEventQuery"); });
}

CUresult cuEventSynchronize(CUevent hEvent) {
  return with_handles([&](System& system) {
    return cuda::synchronize_event(system, number_of(hEvent), "cuEventSynchronize");
  });
}

CUresult cuEventDestroy(CUevent hEvent) {
  return with_handles([&](System& system) { return system.streams().destroy_event(number_of(hEvent)); });
}

CUresult cuEventElapsedTime(float* pMilliseconds, CUevent hStart, CUevent hEnd) {
  return with_handles([&](System& system) {
    return give(pMilliseconds, system.streams().milliseconds_between(number_of(hStart), number_of(hEnd),
                                                                     "cuEventElapsedTime"));
  });
}

WARPSAN_EXPORT CUresult first_elapsed_time(float* milliseconds, CUevent start,
                                           CUevent end) asm("cuEventElapsedTime");
CUresult first_elapsed_time(float* milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime(milliseconds, start, end);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* phGraphExec, CUgraph hGraph, unsigned long long flags) {
  return with_handles([&](System& system) {
    if (phGraphExec == nullptr) return Status::kInvalidValue;
    return give_pointer(phGraphExec, system.graphs().instantiate(number_of(hGraph), flags));
  });
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
  return with_handles(
      [&](System& system) { return system.graphs().destroy_executable(number_of(hGraphExec)); });
}

CUresult cuGraphDestroy(CUgraph hGraph) {
  return with_handles([&](System& system) { return system.graphs().destroy(number_of(hGraph)); });
}
