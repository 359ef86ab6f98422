// Choosing, asking about, waiting for and resetting the one device.
#include <fmt/core.h>

#include <map>

#include "cudart/properties.h"

using namespace warpsan;
using namespace warpsan::cudart;

namespace {

cudaError_t about_device(int device, const std::function<Status(Context&)>& body) {
  return query([&](Context& context) { return device == 0 ? body(context) : Status::kInvalidDevice; });
}

// Settings that only tune hardware are kept for the program to read back.
struct Tuning {
  unsigned flags = cudaDeviceMapHost;
  cudaFuncCache cache = cudaFuncCachePreferNone;
  std::map<cudaLimit, size_t> limits{{cudaLimitStackSize, 1024},
                                     {cudaLimitPrintfFifoSize, 8 << 20},
                                     {cudaLimitMallocHeapSize, 8 << 20},
                                     {cudaLimitMaxL2FetchGranularity, 64},
                                     {cudaLimitPersistingL2CacheSize, 0}};
};

Tuning& tuning() {
  static auto* const settings = new Tuning;
  return *settings;
}

}  // namespace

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
  return call(
      [](Context& context) { return context.timeline().wait_for(context.timeline().order().all_work()); });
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
  return call([&](Context&) {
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
  if (greatestPriority != nullptr) *greatestPriority = -5;
  return cudaSuccess;
}

// With no profiler attached, NVIDIA's do nothing either.
WARPSAN_EXPORT cudaError_t cudaProfilerStart() { return cudaSuccess; }
WARPSAN_EXPORT cudaError_t cudaProfilerStop() { return cudaSuccess; }
