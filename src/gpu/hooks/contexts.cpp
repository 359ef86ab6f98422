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

using Ending = CUresult(CUdevice);

CUresult reset_primary(Ending* reset, CUdevice device) {
  if (CUcontext context = primary_context(device)) Session::Access()->leave_context(context);
  return reset(device);
}

// Whether this is the last release shows only afterwards.
CUresult release_primary(Ending* release, CUdevice device) {
  const Session::Access session;
  CUcontext context = primary_context(device);
  const CUresult result = release(device);
  if (context != nullptr && primary_context(device) == nullptr) session->abandon_context(context);
  return result;
}

}  // namespace

CUresult cuCtxDestroy(CUcontext ctx) {
  Session::Access()->leave_context(ctx);
  return WARPSAN_REAL(cuCtxDestroy)(ctx);
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev) {
  return reset_primary(WARPSAN_REAL(cuDevicePrimaryCtxReset), dev);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
  return release_primary(WARPSAN_REAL(cuDevicePrimaryCtxRelease), dev);
}

// The runtime still asks for the first forms.
#undef cuDevicePrimaryCtxReset
#undef cuDevicePrimaryCtxRelease

WARPSAN_HOOK cuDevicePrimaryCtxReset(CUdevice device) {
  return reset_primary(WARPSAN_REAL(cuDevicePrimaryCtxReset), device);
}

WARPSAN_HOOK cuDevicePrimaryCtxRelease(CUdevice device) {
  return release_primary(WARPSAN_REAL(cuDevicePrimaryCtxRelease), device);
}
