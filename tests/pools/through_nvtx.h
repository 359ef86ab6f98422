// The functions of <warpsan/pool.h>, made of NVTX's.
#pragma once

#include <nvtx3/nvToolsExtMem.h>

#include <map>
#include <utility>

inline const nvtxDomainHandle_t domain = nvtxDomainCreateA("pools");
inline std::map<std::pair<const void*, size_t>, nvtxMemHeapHandle_t> heaps;
inline nvtxMemHeapHandle_t latest_heap;

template <typename Description>
Description described() {
  Description description = {};
  description.extCompatID = NVTX_EXT_COMPATID_MEM;
  description.structSize = sizeof description;
  return description;
}

inline void declare_pool(const void* base, size_t bytes) {
  const nvtxMemVirtualRangeDesc_t range{bytes, base};
  auto heap = described<nvtxMemHeapDesc_t>();
  heap.usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR;
  heap.type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
  heap.typeSpecificDescSize = sizeof range;
  heap.typeSpecificDesc = &range;
  latest_heap = heaps[{base, bytes}] = nvtxMemHeapRegister(domain, &heap);
}

inline void reset_pool(const void* base, size_t bytes) { nvtxMemHeapReset(domain, heaps[{base, bytes}]); }
inline void retire_pool(const void* base, size_t bytes) {
  nvtxMemHeapUnregister(domain, heaps[{base, bytes}]);
}

inline void declare_piece(const void* start, size_t bytes, const char* text) {
  const nvtxMemVirtualRangeDesc_t range{bytes, start};
  nvtxMemRegionNameDesc_t name{NVTX_MEM_REGION_REF_TYPE_HANDLE, NVTX_MESSAGE_TYPE_REGISTERED};
  auto regions = described<nvtxMemRegionsRegisterBatch_t>();
  regions.regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
  regions.heap = latest_heap;
  regions.regionCount = 1;
  regions.regionDescElementSize = sizeof range;
  regions.regionDescElements = &range;
  regions.regionHandleElementsOut = &name.region.handle;
  nvtxMemRegionsRegister(domain, &regions);

  name.name.registered = nvtxDomainRegisterStringA(domain, text);
  auto names = described<nvtxMemRegionsNameBatch_t>();
  names.regionCount = 1;
  names.regionElementSize = sizeof name;
  names.regionElements = &name;
  nvtxMemRegionsName(domain, &names);
}

inline void resize_piece(const void* start, size_t bytes) {
  const nvtxMemVirtualRangeDesc_t range{bytes, start};
  auto regions = described<nvtxMemRegionsResizeBatch_t>();
  regions.regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
  regions.regionDescCount = 1;
  regions.regionDescElementSize = sizeof range;
  regions.regionDescElements = &range;
  nvtxMemRegionsResize(domain, &regions);
}

inline void retire_piece(const void* start) {
  const nvtxMemRegionRef_t region{start};
  auto regions = described<nvtxMemRegionsUnregisterBatch_t>();
  regions.refType = NVTX_MEM_REGION_REF_TYPE_POINTER;
  regions.refCount = 1;
  regions.refElementSize = sizeof region;
  regions.refElements = &region;
  nvtxMemRegionsUnregister(domain, &regions);
}
