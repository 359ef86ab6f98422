// Choosing, asking about, waiting for and resetting a device.
#include <fmt/core.h>

#include "api/common/properties.h"
#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::runtime;

namespace {

// The one whose flags the thread would use. It need not be active.
Context& context_in_use(System& system) {
  Context* current = cuda::current_context();
  return current != nullptr ? *current : cuda::current_device(system).primary();
}

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) {
  return with_system([&](System& system) { return give(count, system.device_count()); });
}

cudaError_t cudaGetDevice(int* device) {
  return with_system([&](System& system) { return give(device, cuda::current_device(system).ordinal()); });
}

cudaError_t cudaSetDevice(int device) {
  return with_device(device, [](Device& found) {
    cuda::set_current_context(found.retain_primary_for_runtime());
    return Status::kSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return with_device(device, [&](Device& found) { return give(prop, properties_of(found.model())); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  return with_device(device, [&](Device& found) { return give(value, read_attribute(found, attr)); });
}

cudaError_t cudaDeviceSynchronize() {
  return with_context([](Context& context) { return context.synchronize("cudaDeviceSynchronize"); });
}

cudaError_t cudaDeviceReset() {
  last_error() = cudaSuccess;
  return with_system([](System& system) {
    Context& context = context_in_use(system);
    if (context.is_primary()) {
      context.end(Call::here("cudaDeviceReset"));
    } else {
      context.unload_registered_code(Call::here("cudaDeviceReset"));
    }
    return Status::kSuccess;
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return with_context([&](Context& context) {
    if (free != nullptr) *free = context.device().free_bytes();
    if (total != nullptr) *total = context.device().model().memory_bytes;
    return Status::kSuccess;
  });
}

cudaError_t cudaRuntimeGetVersion(int* runtimeVersion) {
  return remember(give(runtimeVersion, CUDART_VERSION));
}

cudaError_t cudaDriverGetVersion(int* driverVersion) { return remember(give(driverVersion, CUDART_VERSION)); }

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return with_system([&](System& system) { return context_in_use(system).set_flags(flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return with_system([&](System& system) { return give(flags, context_in_use(system).flags()); });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache cacheConfig) {
  return with_context([&](Context& context) { return give(&context.hints().cache_preference, cacheConfig); });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* pCacheConfig) {
  return with_context([&](Context& context) { return give(pCacheConfig, context.hints().cache_preference); });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return with_context(
      [&](Context& context) { return context.set_limit(limit, value, "cudaDeviceSetLimit"); });
}

cudaError_t cudaDeviceGetLimit(size_t* pValue, cudaLimit limit) {
  return with_context([&](Context& context) { return give(pValue, context.limit(limit)); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
  if (leastPriority != nullptr) *leastPriority = 0;
  if (greatestPriority != nullptr) *greatestPriority = Stream::kGreatestPriority;
  return cudaSuccess;
}

cudaError_t cudaInitDevice(int device, unsigned deviceFlags, unsigned flags) {
  return with_device(device, [&](Device& found) {
    Context& primary = found.retain_primary_for_runtime();
    return flags == cudaInitDeviceFlagsAreValid ? primary.set_flags(deviceFlags) : Status::kSuccess;
  });
}

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* prop) {
  return prop == nullptr ? remember(Status::kInvalidValue) : cudaGetDevice(device);
}

cudaError_t cudaDeviceGetPCIBusId(char* pciBusId, int len, int device) {
  return with_device(device, [&](Device&) {
    if (pciBusId == nullptr || len <= 0) return Status::kInvalidValue;
    *fmt::format_to_n(pciBusId, len - 1, "0000:00:00.0").out = '\0';
    return Status::kSuccess;
  });
}

// A device is not its own peer, and there is no other.
cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device, int peerDevice) {
  return with_device(device, [&](Device& found) {
    return give(canAccessPeer, found.system().find_device(peerDevice).map([](Device*) { return 0; }));
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int /*peerDevice*/, unsigned /*flags*/) {
  return remember(Status::kInvalidDevice);
}

// Caches are no part of the model.
cudaError_t cudaCtxResetPersistingL2Cache() {
  return with_context([](Context&) { return Status::kSuccess; });
}

// With no profiler attached, NVIDIA's do nothing either.
WARPSAN_EXPORT cudaError_t cudaProfilerStart() { return cudaSuccess; }
WARPSAN_EXPORT cudaError_t cudaProfilerStop() { return cudaSuccess; }
