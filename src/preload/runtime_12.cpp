// The calls of runtime 12 that runtime 13 has renamed, dropped, or given other parameters.
#include <dlfcn.h>
#include <driver_types.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "api/common/entry_points.h"

namespace {

using Node = cudaGraphNode_t;
constexpr cudaGraphEdgeData* kNoEdges = nullptr;

// Calls runtime 13's function, which may have the name of one here.
template <typename... Arguments>
cudaError_t newer(const char* name, Arguments... arguments) {
  return reinterpret_cast<cudaError_t (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

cudaMemLocation location_of(int device) {
  return {device < 0 ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, std::max(device, 0)};
}

// Runtime 12's cudaDeviceProp is that of 13 with a few more fields. Each of those has an attribute.
class OldProperties {
 public:
  OldProperties(void* old, const cudaDeviceProp& properties)
      : old_(static_cast<char*>(std::memset(old, 0, kBytes))),
        fresh_(reinterpret_cast<const char*>(&properties)) {}

  // Fields that both have, by their offsets in 13. The first is aligned as it is there.
  void copy(size_t begin, size_t end, size_t alignment = sizeof(int)) {
    at_ = (at_ + alignment - 1) / alignment * alignment;
    std::memcpy(old_ + at_, fresh_ + begin, end - begin);
    at_ += end - begin;
  }

  void add(cudaDeviceAttr attribute) {
    newer("cudaDeviceGetAttribute", old_ + at_, attribute, 0);
    skip();
  }

  void skip() { at_ += sizeof(int); }

 private:
  static constexpr size_t kBytes = 1032;

  char* old_;
  const char* fresh_;
  size_t at_ = 0;
};

}  // namespace

#define WARPSAN_FIELDS(first, last) \
  offsetof(cudaDeviceProp, first), offsetof(cudaDeviceProp, last) + sizeof properties.last

WARPSAN_EXPORT cudaError_t cudaGetDeviceProperties_v2(void* out, int device) {
  cudaDeviceProp properties{};
  const cudaError_t error = newer("cudaGetDeviceProperties", out == nullptr ? nullptr : &properties, device);
  if (error != cudaSuccess) return error;
  OldProperties old(out, properties);
  old.copy(WARPSAN_FIELDS(name, maxGridSize));
  old.add(cudaDevAttrClockRate);
  old.copy(WARPSAN_FIELDS(totalConstMem, texturePitchAlignment), sizeof(size_t));
  old.add(cudaDevAttrGpuOverlap);
  old.copy(WARPSAN_FIELDS(multiProcessorCount, multiProcessorCount));
  old.add(cudaDevAttrKernelExecTimeout);
  old.copy(WARPSAN_FIELDS(integrated, canMapHostMemory));
  old.add(cudaDevAttrComputeMode);
  old.copy(WARPSAN_FIELDS(maxTexture1D, maxTexture1DMipmap));
  old.add(cudaDevAttrMaxTexture1DLinearWidth);
  old.copy(WARPSAN_FIELDS(maxTexture2D, maxSurfaceCubemapLayered));
  old.copy(WARPSAN_FIELDS(surfaceAlignment, unifiedAddressing), sizeof(size_t));
  old.add(cudaDevAttrMemoryClockRate);
  old.copy(WARPSAN_FIELDS(memoryBusWidth, localL1CacheSupported));
  old.copy(WARPSAN_FIELDS(sharedMemPerMultiprocessor, hostNativeAtomicSupported), sizeof(size_t));
  old.add(cudaDevAttrSingleToDoublePrecisionPerfRatio);
  old.copy(WARPSAN_FIELDS(pageableMemoryAccess, cooperativeLaunch));
  old.skip();  // cooperativeMultiDeviceLaunch
  old.copy(WARPSAN_FIELDS(sharedMemPerBlockOptin, unifiedFunctionPointers), sizeof(size_t));
  return cudaSuccess;
}

WARPSAN_EXPORT cudaError_t cudaPointerGetAttributes(void* out, const void* pointer) {
  cudaPointerAttributes attributes{};
  const cudaError_t error = newer(__func__, out == nullptr ? nullptr : &attributes, pointer);
  if (error == cudaSuccess) std::memcpy(out, &attributes, offsetof(cudaPointerAttributes, reserved));
  return error;
}

WARPSAN_EXPORT cudaError_t cudaThreadSynchronize() { return newer("cudaDeviceSynchronize"); }

WARPSAN_EXPORT cudaError_t cudaThreadExit() { return newer("cudaDeviceReset"); }

WARPSAN_EXPORT cudaError_t cudaThreadSetLimit(cudaLimit limit, size_t value) {
  return newer("cudaDeviceSetLimit", limit, value);
}

WARPSAN_EXPORT cudaError_t cudaThreadGetLimit(size_t* value, cudaLimit limit) {
  return newer("cudaDeviceGetLimit", value, limit);
}

WARPSAN_EXPORT cudaError_t cudaMemAdvise(const void* pointer, size_t count, cudaMemoryAdvise advice,
                                         int device) {
  return newer(__func__, pointer, count, advice, location_of(device));
}

WARPSAN_EXPORT cudaError_t cudaGraphGetEdges(cudaGraph_t graph, Node* from, Node* to, size_t* count) {
  return newer(__func__, graph, from, to, kNoEdges, count);
}

WARPSAN_EXPORT cudaError_t cudaGraphNodeGetDependencies(Node node, Node* others, size_t* count) {
  return newer(__func__, node, others, kNoEdges, count);
}

WARPSAN_EXPORT cudaError_t cudaGraphNodeGetDependentNodes(Node node, Node* others, size_t* count) {
  return newer(__func__, node, others, kNoEdges, count);
}

WARPSAN_EXPORT cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const Node* from, const Node* to,
                                                    size_t count) {
  return newer(__func__, graph, from, to, kNoEdges, count);
}

WARPSAN_EXPORT cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const Node* from, const Node* to,
                                                       size_t count) {
  return newer(__func__, graph, from, to, kNoEdges, count);
}

WARPSAN_EXPORT cudaError_t cudaGraphAddNode(Node* node, cudaGraph_t graph, const Node* dependencies,
                                            size_t count, cudaGraphNodeParams* parameters) {
  return newer(__func__, node, graph, dependencies, kNoEdges, count, parameters);
}

// `suffix` is empty, or is that for a default stream in each thread.
#define WARPSAN_STREAMED(suffix)                                                                             \
  WARPSAN_EXPORT cudaError_t cudaMemPrefetchAsync##suffix(const void* pointer, size_t count, int device,     \
                                                          cudaStream_t stream) {                             \
    return newer(__func__, pointer, count, location_of(device), 0U, stream);                                 \
  }                                                                                                          \
  WARPSAN_EXPORT cudaError_t cudaStreamUpdateCaptureDependencies##suffix(cudaStream_t stream, Node* nodes,   \
                                                                         size_t count, unsigned flags) {     \
    return newer(__func__, stream, nodes, kNoEdges, count, flags);                                           \
  }                                                                                                          \
  WARPSAN_EXPORT cudaError_t cudaStreamGetCaptureInfo_v2##suffix(                                            \
      cudaStream_t stream, void* status, void* id, void* graph, void* nodes, size_t* count) {                \
    return newer("cudaStreamGetCaptureInfo" #suffix, stream, status, id, graph, nodes, kNoEdges, count);     \
  }                                                                                                          \
  WARPSAN_EXPORT cudaError_t cudaStreamGetCaptureInfo##suffix(cudaStream_t stream, void* status, void* id) { \
    return cudaStreamGetCaptureInfo_v2##suffix(stream, status, id, nullptr, nullptr, nullptr);               \
  }                                                                                                          \
  WARPSAN_EXPORT cudaError_t cudaMemcpyBatchAsync##suffix(void* to, void* from, void* sizes, size_t count,   \
                                                          void* attributes, void* firsts, size_t sets,       \
                                                          size_t* failed, cudaStream_t stream) {             \
    if (failed != nullptr) *failed = SIZE_MAX;                                                               \
    return newer(__func__, to, from, sizes, count, attributes, firsts, sets, stream);                        \
  }

WARPSAN_STREAMED()
WARPSAN_STREAMED(_ptsz)

// These take at most seven words, and a function ignores any that it does not expect.
#define WARPSAN_RENAMED(old, fresh)                                                               \
  WARPSAN_EXPORT cudaError_t old(void* a, void* b, void* c, void* d, void* e, void* f, void* g) { \
    return newer(#fresh, a, b, c, d, e, f, g);                                                    \
  }

WARPSAN_RENAMED(cudaGraphAddDependencies_v2, cudaGraphAddDependencies)
WARPSAN_RENAMED(cudaGraphAddNode_v2, cudaGraphAddNode)
WARPSAN_RENAMED(cudaGraphGetEdges_v2, cudaGraphGetEdges)
WARPSAN_RENAMED(cudaGraphNodeGetDependencies_v2, cudaGraphNodeGetDependencies)
WARPSAN_RENAMED(cudaGraphNodeGetDependentNodes_v2, cudaGraphNodeGetDependentNodes)
WARPSAN_RENAMED(cudaGraphRemoveDependencies_v2, cudaGraphRemoveDependencies)
WARPSAN_RENAMED(cudaMemAdvise_v2, cudaMemAdvise)
WARPSAN_RENAMED(cudaMemPrefetchAsync_v2, cudaMemPrefetchAsync)
WARPSAN_RENAMED(cudaMemPrefetchAsync_v2_ptsz, cudaMemPrefetchAsync_ptsz)
WARPSAN_RENAMED(cudaStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo)
WARPSAN_RENAMED(cudaStreamGetCaptureInfo_v3_ptsz, cudaStreamGetCaptureInfo_ptsz)
WARPSAN_RENAMED(cudaStreamUpdateCaptureDependencies_v2, cudaStreamUpdateCaptureDependencies)
WARPSAN_RENAMED(cudaStreamUpdateCaptureDependencies_v2_ptsz, cudaStreamUpdateCaptureDependencies_ptsz)
WARPSAN_RENAMED(cudaThreadGetCacheConfig, cudaDeviceGetCacheConfig)
WARPSAN_RENAMED(cudaThreadSetCacheConfig, cudaDeviceSetCacheConfig)

#define WARPSAN_LACKING(name) \
  WARPSAN_EXPORT cudaError_t name() { return newer("warpsan_refuse_call", #name); }

WARPSAN_LACKING(cudaGetDeviceProperties)
WARPSAN_LACKING(cudaLaunchCooperativeKernelMultiDevice)
WARPSAN_LACKING(cudaSetDoubleForDevice)
WARPSAN_LACKING(cudaSetDoubleForHost)
WARPSAN_LACKING(cudaSignalExternalSemaphoresAsync_v2)
WARPSAN_LACKING(cudaSignalExternalSemaphoresAsync_v2_ptsz)
WARPSAN_LACKING(cudaWaitExternalSemaphoresAsync_v2)
WARPSAN_LACKING(cudaWaitExternalSemaphoresAsync_v2_ptsz)
