// Choosing, asking about, waiting for and resetting the one device.
#include <fmt/core.h>

#include "api/runtime/properties.h"
#include "api/runtime/tuning.h"

using namespace warpsan;
using namespace warpsan::cudart;

cudaError_t cudaGetDeviceCount(int* count) {
  return query([&](Context&) { return give(count, 1); });
}

cudaError_t cudaGetDevice(int* device) {
  return query([&](Context&) { return give(device, 0); });
}

cudaError_t cudaSetDevice(int device) {
  return about_device(device, [](Context&) { return Status::kSuccess; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return about_device(
      device, [&](Context& context) { return give(prop, properties_of(context.simulator().device())); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  return about_device(device, [&](Context& context) {
    if (attr <= 0 || attr >= cudaDevAttrMax) return Status::kInvalidValue;
    const std::optional<int> known = attribute_of(context.simulator().device(), attr);
    return known ? give(value, *known)
                 : context.report_unsupported(fmt::format("device attribute {}", static_cast<int>(attr)));
  });
}

cudaError_t cudaDeviceSynchronize() {
  return call([](Context& context) {
    if (context.captures().is_any_open())
      return context.captures().invalidate_all(Status::kCaptureUnsupported);
    return context.timeline().wait_for(context.timeline().order().all_work());
  });
}

cudaError_t cudaDeviceReset() {
  last_error() = cudaSuccess;
  return query([](Context& context) {
    context.reset(from_here("cudaDeviceReset"));
    tuning() = {};
    return Status::kSuccess;
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return call([&](Context& context) {
    const u64 bytes = context.simulator().device().memory_bytes;
    if (free != nullptr) *free = bytes - std::min(bytes, context.simulator().allocated_bytes());
    if (total != nullptr) *total = bytes;
    return Status::kSuccess;
  });
}

cudaError_t cudaRuntimeGetVersion(int* runtimeVersion) {
  return remember(give(runtimeVersion, CUDART_VERSION));
}

cudaError_t cudaDriverGetVersion(int* driverVersion) { return remember(give(driverVersion, CUDART_VERSION)); }

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return query([&](Context&) {
    return (flags & ~cudaDeviceMask) != 0 ? Status::kInvalidValue
                                          : give(&tuning().flags, flags | cudaDeviceMapHost);
  });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return query([&](Context&) { return give(flags, tuning().flags); });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache cacheConfig) {
  return call([&](Context&) { return give(&tuning().cache, cacheConfig); });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* pCacheConfig) {
  return call([&](Context&) { return give(pCacheConfig, tuning().cache); });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return call([&](Context& context) {
    if (limit == cudaLimitMallocHeapSize) context.simulator().set_heap_limit(value);
    return tuning().limits.contains(limit) ? give(&tuning().limits[limit], value) : Status::kUnsupportedLimit;
  });
}

cudaError_t cudaDeviceGetLimit(size_t* pValue, cudaLimit limit) {
  return call([&](Context&) {
    return tuning().limits.contains(limit) ? give(pValue, tuning().limits[limit]) : Status::kUnsupportedLimit;
  });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
  if (leastPriority != nullptr) *leastPriority = 0;
  if (greatestPriority != nullptr) *greatestPriority = cuda::Stream::kGreatestPriority;
  return cudaSuccess;
}

cudaError_t cudaInitDevice(int device, unsigned deviceFlags, unsigned flags) {
  const cudaError_t error = cudaSetDevice(device);
  return error == cudaSuccess && flags == cudaInitDeviceFlagsAreValid ? cudaSetDeviceFlags(deviceFlags)
                                                                      : error;
}

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* prop) {
  return prop == nullptr ? remember(Status::kInvalidValue) : cudaGetDevice(device);
}

cudaError_t cudaDeviceGetPCIBusId(char* pciBusId, int len, int device) {
  return about_device(device, [&](Context&) {
    if (pciBusId == nullptr || len <= 0) return Status::kInvalidValue;
    *fmt::format_to_n(pciBusId, len - 1, "0000:00:00.0").out = '\0';
    return Status::kSuccess;
  });
}

// A device is not its own peer, and there is no other.
cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device, int peerDevice) {
  return about_device(device | peerDevice, [&](Context&) { return give(canAccessPeer, 0); });
}

cudaError_t cudaDeviceEnablePeerAccess(int /*peerDevice*/, unsigned /*flags*/) {
  return remember(Status::kInvalidDevice);
}

// Caches are no part of the model.
cudaError_t cudaCtxResetPersistingL2Cache() {
  return call([](Context&) { return Status::kSuccess; });
}

// With no profiler attached, NVIDIA's do nothing either.
WARPSAN_EXPORT cudaError_t cudaProfilerStart() { return cudaSuccess; }
WARPSAN_EXPORT cudaError_t cudaProfilerStop() { return cudaSuccess; }
