// Devices and contexts. Every context is a name for the same state, so one sees another's memory.
#include <fmt/core.h>

#include <atomic>

#include "api/driver/api.h"
#include "api/runtime/tuning.h"

using namespace warpsan;
using namespace warpsan::driver;

namespace {

constexpr u64 kPrimary = u64{3} << 40;

// It is never freed, since a static destructor may make calls.
std::vector<CUcontext>& current_contexts() {
  thread_local auto* const stack = new std::vector<CUcontext>;
  return *stack;
}

CUcontext current_context() {
  if (!current_contexts().empty()) return current_contexts().back();
  return pointer_from<CUcontext>(has_used_runtime() ? kPrimary : 0);
}

CUresult create_context(CUcontext* context, bool has_options, CUdevice device) {
  static std::atomic<u64> last = kPrimary;
  return WARPSAN_SERVE(about_device(device, [&](Context& engine) {
    if (has_options) return engine.report_unsupported("context with an affinity or for graphics");
    if (context == nullptr) return Status::kInvalidValue;
    return give(context, current_contexts().emplace_back(pointer_from<CUcontext>(++last)));
  }));
}

}  // namespace

CUresult cuInit(unsigned Flags) { return Flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }

CUresult cuDriverGetVersion(int* driverVersion) { return WARPSAN_SERVE(cudaDriverGetVersion(driverVersion)); }

CUresult cuDeviceGetCount(int* count) { return WARPSAN_SERVE(cudaGetDeviceCount(count)); }

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return WARPSAN_SERVE(about_device(ordinal, [&](Context&) { return give(device, 0); }));
}

CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute attrib, CUdevice dev) {
  return WARPSAN_SERVE(cudaDeviceGetAttribute(pi, static_cast<cudaDeviceAttr>(attrib), dev));
}

CUresult cuDeviceGetName(char* name, int len, CUdevice dev) {
  if (name == nullptr || len <= 0) return CUDA_ERROR_INVALID_VALUE;
  cudaDeviceProp properties{};
  const CUresult result = WARPSAN_SERVE(cudaGetDeviceProperties(&properties, dev));
  *fmt::format_to_n(name, len - 1, "{}", properties.name).out = '\0';
  return result;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice dev) {
  return WARPSAN_SERVE(about_device(dev, [&](Context&) { return give(uuid, CUuuid{}); }));
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice dev) {
  return WARPSAN_SERVE(about_device(
      dev, [&](Context& context) { return give(bytes, context.simulator().device().memory_bytes); }));
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice dev) {
  const CUresult result = cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, dev);
  return result != CUDA_SUCCESS
             ? result
             : cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, dev);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice dev) {
  return WARPSAN_SERVE(about_device(dev, [&](Context&) { return give_pointer(pctx, kPrimary); }));
}

// The runtime may still be using it, so it lasts as long as the process.
CUresult cuDevicePrimaryCtxRelease(CUdevice dev) { return WARPSAN_SERVE(cudaSetDevice(dev)); }

CUresult cuDevicePrimaryCtxReset(CUdevice dev) {
  return WARPSAN_SERVE(dev == 0 ? cudaDeviceReset() : cudaErrorInvalidDevice);
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice dev, unsigned flags) {
  return WARPSAN_SERVE(dev == 0 ? cudaSetDeviceFlags(flags) : cudaErrorInvalidDevice);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned* flags, int* active) {
  return WARPSAN_SERVE(about_device(dev, [&](Context&) {
    if (active != nullptr) *active = 1;
    return give(flags, tuning().flags);
  }));
}

CUresult cuCtxCreate(CUcontext* pctx, CUctxCreateParams* ctxCreateParams, unsigned /*flags*/, CUdevice dev) {
  const bool has_options = ctxCreateParams != nullptr && (ctxCreateParams->numExecAffinityParams != 0 ||
                                                          ctxCreateParams->cigParams != nullptr);
  return create_context(pctx, has_options, dev);
}

WARPSAN_EXPORT CUresult cuCtxCreate_v2(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  return create_context(context, false, device);
}

WARPSAN_EXPORT CUresult cuCtxCreate_v3(CUcontext* context, CUexecAffinityParam* /*affinities*/, int count,
                                       unsigned /*flags*/, CUdevice device) {
  return create_context(context, count != 0, device);
}

// What was made in it stays.
CUresult cuCtxDestroy(CUcontext ctx) {
  if (number_of(ctx) <= kPrimary) return CUDA_ERROR_INVALID_VALUE;
  std::erase(current_contexts(), ctx);
  return WARPSAN_SERVE(cudaDeviceSynchronize());
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  if (number_of(ctx) < kPrimary) return CUDA_ERROR_INVALID_VALUE;
  current_contexts().push_back(ctx);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* pctx) {
  if (pctx != nullptr) *pctx = current_context();
  if (current_context() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (current_contexts().size() <= 1) has_used_runtime() = false;
  if (!current_contexts().empty()) current_contexts().pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
  cuCtxPopCurrent(nullptr);
  return ctx == nullptr ? CUDA_SUCCESS : cuCtxPushCurrent(ctx);
}

CUresult cuCtxGetCurrent(CUcontext* pctx) { return static_cast<CUresult>(give(pctx, current_context())); }

CUresult cuCtxGetDevice(CUdevice* device) {
  return current_context() == nullptr ? CUDA_ERROR_INVALID_CONTEXT : WARPSAN_SERVE(cudaGetDevice(device));
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext ctx) {
  return ctx == nullptr ? cuCtxGetDevice(device) : WARPSAN_SERVE(cudaGetDevice(device));
}

CUresult cuCtxGetFlags(unsigned* flags) { return WARPSAN_SERVE(cudaGetDeviceFlags(flags)); }

CUresult cuCtxSynchronize() { return WARPSAN_SERVE(cudaDeviceSynchronize()); }

CUresult cuCtxSynchronize_v2(CUcontext /*ctx*/) { return WARPSAN_SERVE(cudaDeviceSynchronize()); }

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return WARPSAN_SERVE(cudaDeviceSetLimit(static_cast<cudaLimit>(limit), value));
}

CUresult cuCtxGetLimit(size_t* pvalue, CUlimit limit) {
  return WARPSAN_SERVE(cudaDeviceGetLimit(pvalue, static_cast<cudaLimit>(limit)));
}

CUresult cuCtxGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
  return WARPSAN_SERVE(cudaDeviceGetStreamPriorityRange(leastPriority, greatestPriority));
}
