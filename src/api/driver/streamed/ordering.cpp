// Launches, waits and captures.
#include "api/driver/api.h"
#include "api/runtime/streamed/default_stream.h"

using namespace warpsan;
using namespace warpsan::driver;

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void** kernelParams, void** extra) {
  const cudaKernelNodeParams launch{
      f,    {gridDimX, gridDimY, gridDimZ}, {blockDimX, blockDimY, blockDimZ}, sharedMemBytes, kernelParams,
      extra};
  return WARPSAN_SERVE(
      issue(handle_of(hStream), [&](Context& context) { return kernel_command(context, &launch); }));
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                                   unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                                   unsigned sharedMemBytes, CUstream hStream, void** kernelParams) {
  return WARPSAN_SERVE(cudaLaunchCooperativeKernel(f, {gridDimX, gridDimY, gridDimZ},
                                                   {blockDimX, blockDimY, blockDimZ}, kernelParams,
                                                   sharedMemBytes, hStream));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction f, void** kernelParams, void** extra) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const cudaLaunchConfig_t same = config_of(*config);
  return WARPSAN_SERVE(extra != nullptr ? refuse_feature("`extra` in `cuLaunchKernelEx`")
                                        : cudaLaunchKernelExC(&same, f, kernelParams));
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void* userData) {
  return WARPSAN_SERVE(cudaLaunchHostFunc(hStream, fn, userData));
}

CUresult cuStreamAddCallback(CUstream hStream, CUstreamCallback callback, void* userData, unsigned flags) {
  return WARPSAN_SERVE(
      cudaStreamAddCallback(hStream, reinterpret_cast<cudaStreamCallback_t>(callback), userData, flags));
}

CUresult cuStreamSynchronize(CUstream hStream) { return WARPSAN_SERVE(cudaStreamSynchronize(hStream)); }

CUresult cuStreamQuery(CUstream hStream) { return WARPSAN_SERVE(cudaStreamQuery(hStream)); }

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
  return WARPSAN_SERVE(cudaStreamWaitEvent(hStream, hEvent, Flags));
}

CUresult cuStreamGetPriority(CUstream hStream, int* priority) {
  return WARPSAN_SERVE(cudaStreamGetPriority(hStream, priority));
}

CUresult cuStreamGetFlags(CUstream hStream, unsigned* flags) {
  return WARPSAN_SERVE(cudaStreamGetFlags(hStream, flags));
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  return WARPSAN_SERVE(cudaEventRecord(hEvent, hStream));
}

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags) {
  return WARPSAN_SERVE(cudaEventRecordWithFlags(hEvent, hStream, flags));
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  return WARPSAN_SERVE(cudaStreamBeginCapture(hStream, static_cast<cudaStreamCaptureMode>(mode)));
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph* phGraph) {
  return WARPSAN_SERVE(cudaStreamEndCapture(hStream, phGraph));
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus* captureStatus) {
  return WARPSAN_SERVE(
      cudaStreamIsCapturing(hStream, reinterpret_cast<cudaStreamCaptureStatus*>(captureStatus)));
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  return WARPSAN_SERVE(cudaGraphLaunch(hGraphExec, hStream));
}
