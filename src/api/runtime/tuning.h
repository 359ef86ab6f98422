// Settings that only tune hardware are kept for the program to read back. They need the call lock.
#pragma once

#include <map>

#include "api/runtime/api.h"

namespace warpsan::cudart {

inline constexpr u64 kDefaultPool = 2;

struct Tuning {
  unsigned flags = cudaDeviceMapHost;
  cudaFuncCache cache = cudaFuncCachePreferNone;
  std::map<cudaLimit, size_t> limits{{cudaLimitStackSize, 1024},
                                     {cudaLimitPrintfFifoSize, 8 << 20},
                                     {cudaLimitMallocHeapSize, machine::kUsualHeapLimit},
                                     {cudaLimitDevRuntimePendingLaunchCount, 2048},
                                     {cudaLimitMaxL2FetchGranularity, 64},
                                     {cudaLimitPersistingL2CacheSize, 0}};
  std::map<std::pair<u64, cudaLaunchAttributeID>, cudaLaunchAttributeValue> stream_attributes;
  // Memory is never reused, so pools differ only in their attributes.
  std::map<u64, std::map<cudaMemPoolAttr, u64>> pools{{kDefaultPool, {}}};
  u64 current_pool = kDefaultPool;
  u64 last_pool = kDefaultPool;
};

inline Tuning& tuning() {
  static auto* const settings = new Tuning;
  return *settings;
}

}  // namespace warpsan::cudart
