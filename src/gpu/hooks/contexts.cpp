// The end of a context.
#include "gpu/hooks/hooks.h"

using namespace warpsan::gpu;

namespace {

// Null if it is not active.
CUcontext primary_context(CUdevice device) {
  unsigned flags = 0;
  int is_active = 0;
  CUcontext context = nullptr;
  WARPSAN_REAL(cuDevicePrimaryCtxGetState)(device, &flags, &is_active);
  if (is_active != 0 && WARPSAN_REAL(cuDevicePrimaryCtxRetain)(&context, device) == CUDA_SUCCESS)
    WARPSAN_REAL(cuDevicePrimaryCtxRelease)(device);
  return context;
}

}  // namespace

CUresult cuCtxDestroy(CUcontext ctx) {
  const Session::Access session;
  session->leave_context(ctx);
  session->allocations.forget_those_of(ctx);
  return WARPSAN_REAL(cuCtxDestroy)(ctx);
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev) {
  const Session::Access session;
  if (CUcontext context = primary_context(dev)) {
    session->leave_context(context);
    session->allocations.forget_those_of(context);
  }
  return WARPSAN_REAL(cuDevicePrimaryCtxReset)(dev);
}

// Whether this is the last release shows only afterwards. If it is not, the next launch starts afresh.
CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
  const Session::Access session;
  CUcontext context = primary_context(dev);
  session->leave_context(context);
  const CUresult result = WARPSAN_REAL(cuDevicePrimaryCtxRelease)(dev);
  if (context != nullptr && primary_context(dev) == nullptr) session->allocations.forget_those_of(context);
  return result;
}
