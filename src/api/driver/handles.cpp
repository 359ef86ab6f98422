// Allocations, streams, events and graphs.
#include "api/driver/api.h"

using namespace warpsan;
using namespace warpsan::driver;

CUresult cuMemGetInfo(size_t* free, size_t* total) { return WARPSAN_SERVE(cudaMemGetInfo(free, total)); }

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  return WARPSAN_SERVE(bytesize == 0 ? cudaErrorInvalidValue : cudaMalloc(pointer_of(dptr), bytesize));
}

CUresult cuMemAllocPitch(CUdeviceptr* dptr, size_t* pPitch, size_t WidthInBytes, size_t Height,
                         unsigned /*ElementSizeBytes*/) {
  return WARPSAN_SERVE(cudaMallocPitch(pointer_of(dptr), pPitch, WidthInBytes, Height));
}

CUresult cuMemAllocManaged(CUdeviceptr* dptr, size_t bytesize, unsigned flags) {
  return WARPSAN_SERVE(cudaMallocManaged(pointer_of(dptr), bytesize, flags));
}

CUresult cuMemFree(CUdeviceptr dptr) { return WARPSAN_SERVE(cudaFree(pointer_of(dptr))); }

CUresult cuMemAllocHost(void** pp, size_t bytesize) { return WARPSAN_SERVE(cudaMallocHost(pp, bytesize)); }

CUresult cuMemHostAlloc(void** pp, size_t bytesize, unsigned Flags) {
  return WARPSAN_SERVE(cudaHostAlloc(pp, bytesize, Flags));
}

CUresult cuMemFreeHost(void* p) { return WARPSAN_SERVE(cudaFreeHost(p)); }

CUresult cuMemHostGetDevicePointer(CUdeviceptr* pdptr, void* p, unsigned Flags) {
  return WARPSAN_SERVE(cudaHostGetDevicePointer(pointer_of(pdptr), p, Flags));
}

CUresult cuMemHostRegister(void* p, size_t bytesize, unsigned Flags) {
  return WARPSAN_SERVE(cudaHostRegister(p, bytesize, Flags));
}

CUresult cuMemHostUnregister(void* p) { return WARPSAN_SERVE(cudaHostUnregister(p)); }

CUresult cuMemGetAddressRange(CUdeviceptr* pbase, size_t* psize, CUdeviceptr dptr) {
  return WARPSAN_SERVE(call([&](Context& context) {
    const auto allocation = context.simulator().find_allocation(dptr);
    if (!allocation) return Status::kNotFound;
    if (pbase != nullptr) *pbase = allocation->address;
    if (psize != nullptr) *psize = allocation->size;
    return Status::kSuccess;
  }));
}

CUresult cuStreamCreate(CUstream* phStream, unsigned Flags) {
  return WARPSAN_SERVE(cudaStreamCreateWithFlags(phStream, Flags));
}

CUresult cuStreamCreateWithPriority(CUstream* phStream, unsigned flags, int priority) {
  return WARPSAN_SERVE(cudaStreamCreateWithPriority(phStream, flags, priority));
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return WARPSAN_SERVE(cudaThreadExchangeStreamCaptureMode(reinterpret_cast<cudaStreamCaptureMode*>(mode)));
}

CUresult cuStreamDestroy(CUstream hStream) { return WARPSAN_SERVE(cudaStreamDestroy(hStream)); }

CUresult cuEventCreate(CUevent* phEvent, unsigned Flags) {
  return WARPSAN_SERVE(cudaEventCreateWithFlags(phEvent, Flags));
}

CUresult cuEventQuery(CUevent hEvent) { return WARPSAN_SERVE(cudaEventQuery(hEvent)); }

CUresult cuEventSynchronize(CUevent hEvent) { return WARPSAN_SERVE(cudaEventSynchronize(hEvent)); }

CUresult cuEventDestroy(CUevent hEvent) { return WARPSAN_SERVE(cudaEventDestroy(hEvent)); }

CUresult cuEventElapsedTime(float* pMilliseconds, CUevent hStart, CUevent hEnd) {
  return WARPSAN_SERVE(cudaEventElapsedTime(pMilliseconds, hStart, hEnd));
}

WARPSAN_EXPORT CUresult first_elapsed_time(float* milliseconds, CUevent start,
                                           CUevent end) asm("cuEventElapsedTime");
CUresult first_elapsed_time(float* milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime(milliseconds, start, end);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* phGraphExec, CUgraph hGraph, unsigned long long flags) {
  return WARPSAN_SERVE(cudaGraphInstantiate(phGraphExec, hGraph, flags));
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
  return WARPSAN_SERVE(cudaGraphExecDestroy(hGraphExec));
}

CUresult cuGraphDestroy(CUgraph hGraph) { return WARPSAN_SERVE(cudaGraphDestroy(hGraph)); }
