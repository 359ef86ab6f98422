// Launches, waits and captures.
#include "api/common/default_stream.h"
#include "api/driver/api.h"

using namespace warpsan;
using namespace warpsan::driver;

namespace {

CUresult launch(const cuda::KernelLaunch& kernel, CUstream stream, LaunchAttributes attributes = {}) {
  return with_stream(handle_of(stream),
                     [&](const Stream& found) { return launch_with(found, kernel, attributes); });
}

}  // namespace

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void** kernelParams, void** extra) {
  const module::LaunchShape shape{
      {gridDimX, gridDimY, gridDimZ}, {blockDimX, blockDimY, blockDimZ}, sharedMemBytes};
  return launch({f, shape, kernelParams, extra}, hStream);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                                   unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                                   unsigned sharedMemBytes, CUstream hStream, void** kernelParams) {
  const module::LaunchShape shape{.grid = {gridDimX, gridDimY, gridDimZ},
                                  .block = {blockDimX, blockDimY, blockDimZ},
                                  .dynamic_shared_bytes = sharedMemBytes,
                                  .cooperative = true};
  return launch({f, shape, kernelParams}, hStream);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction f, void** kernelParams, void** extra) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return launch({f, shape_of(*config), kernelParams, extra}, config->hStream, attributes_of(*config));
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void* userData) {
  return with_stream(handle_of(hStream), [&](const Stream& stream) {
    return cuda::issue(stream, cuda::host_command(Call::here("cuLaunchHostFunc"), {fn, userData}));
  });
}

CUresult cuStreamAddCallback(CUstream hStream, CUstreamCallback callback, void* userData, unsigned flags) {
  return with_stream(handle_of(hStream), [&](const Stream& stream) {
    if (callback == nullptr || flags != 0) return Status::kInvalidValue;
    return cuda::add_callback(stream, Call::here("cuStreamAddCallback"),
                              [=] { callback(hStream, CUDA_SUCCESS, userData); });
  });
}

CUresult cuStreamSynchronize(CUstream hStream) {
  return with_stream(handle_of(hStream), [](const Stream& found) {
    return cuda::synchronize_stream(found, "cuStreamSynchronize");
  });
}

CUresult cuStreamQuery(CUstream hStream) {
  return with_stream(handle_of(hStream),
                     [](const Stream& found) { return cuda::query_stream(found, "cuStreamQuery"); });
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
  return with_stream(handle_of(hStream), [&](const Stream& stream) {
    return cuda::wait_for_event(stream, number_of(hEvent), Flags);
  });
}

CUresult cuStreamGetPriority(CUstream hStream, int* priority) {
  return with_stream(handle_of(hStream),
                     [&](const Stream& stream) { return give(priority, stream.priority); });
}

CUresult cuStreamGetFlags(CUstream hStream, unsigned* flags) {
  return with_stream(handle_of(hStream), [&](const Stream& stream) { return give(flags, stream.flags()); });
}

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags) {
  return with_stream(handle_of(hStream), [&](const Stream& stream) {
    return cuda::record_event(stream, number_of(hEvent), flags);
  });
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  return cuEventRecordWithFlags(hEvent, hStream, CU_EVENT_RECORD_DEFAULT);
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  return with_stream(handle_of(hStream), [&](const Stream& stream) {
    return stream.system().captures().begin(stream, mode, {});
  });
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph* phGraph) {
  return with_stream(handle_of(hStream), [&](const Stream& stream) {
    const StatusOr<u64> graph = stream.system().captures().end(stream);
    if (phGraph != nullptr) *phGraph = pointer_from<CUgraph>(graph.value_or(0));
    return status_of(graph);
  });
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus* captureStatus) {
  return with_stream(handle_of(hStream), [&](const Stream& stream) {
    return give(captureStatus, stream.system().captures().status_of_capture(stream));
  });
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  return with_stream(handle_of(hStream),
                     [&](const Stream& stream) { return cuda::launch_graph(stream, number_of(hGraphExec)); });
}
