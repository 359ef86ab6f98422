// The modelled device, as queries see it. What warpsan cannot run is reported as absent.
#include "api/common/properties.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace warpsan::api {
namespace {

void set_limits(std::span<int> limits, std::initializer_list<int> values) {
  std::ranges::copy(values, limits.begin());
}

void set_texture_limits(cudaDeviceProp& p) {
  constexpr int kLayers = 2048;
  p.maxTexture1D = 131072;
  p.maxTexture1DMipmap = p.maxTextureCubemap = p.maxSurface1D = p.maxSurfaceCubemap = 32768;
  set_limits(p.maxTexture2D, {131072, 65536});
  set_limits(p.maxSurface2D, {131072, 65536});
  set_limits(p.maxTexture2DMipmap, {32768, 32768});
  set_limits(p.maxTexture2DGather, {32768, 32768});
  set_limits(p.maxTexture2DLinear, {131072, 65000, 2097120});
  set_limits(p.maxTexture3D, {16384, 16384, 16384});
  set_limits(p.maxSurface3D, {16384, 16384, 16384});
  set_limits(p.maxTexture3DAlt, {8192, 8192, 32768});
  set_limits(p.maxTexture1DLayered, {32768, kLayers});
  set_limits(p.maxSurface1DLayered, {32768, kLayers});
  set_limits(p.maxTexture2DLayered, {32768, 32768, kLayers});
  set_limits(p.maxSurface2DLayered, {32768, 32768, kLayers});
  set_limits(p.maxTextureCubemapLayered, {32768, kLayers - 2});
  set_limits(p.maxSurfaceCubemapLayered, {32768, kLayers - 2});
}

// Nothing for an attribute that is not modelled.
std::optional<int> attribute_of(const machine::DeviceModel& device, cudaDeviceAttr attribute) {
  const cudaDeviceProp p = properties_of(device);
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor:
      return p.major;
    case cudaDevAttrComputeCapabilityMinor:
      return p.minor;
    case cudaDevAttrMultiProcessorCount:
      return p.multiProcessorCount;
    case cudaDevAttrWarpSize:
      return p.warpSize;
    case cudaDevAttrMaxThreadsPerBlock:
      return p.maxThreadsPerBlock;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return p.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxBlocksPerMultiprocessor:
      return p.maxBlocksPerMultiProcessor;
    case cudaDevAttrMaxBlockDimX:
      return p.maxThreadsDim[0];
    case cudaDevAttrMaxBlockDimY:
      return p.maxThreadsDim[1];
    case cudaDevAttrMaxBlockDimZ:
      return p.maxThreadsDim[2];
    case cudaDevAttrMaxGridDimX:
      return p.maxGridSize[0];
    case cudaDevAttrMaxGridDimY:
      return p.maxGridSize[1];
    case cudaDevAttrMaxGridDimZ:
      return p.maxGridSize[2];
    case cudaDevAttrClusterLaunch:
    case cudaDevAttrReserved127:  // to the driver, whether there are tensor maps
      return p.clusterLaunch;
    case cudaDevAttrTotalConstantMemory:
      return p.totalConstMem;
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return p.sharedMemPerBlock;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return p.sharedMemPerBlockOptin;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return p.sharedMemPerMultiprocessor;
    case cudaDevAttrReservedSharedMemoryPerBlock:
      return p.reservedSharedMemPerBlock;
    case cudaDevAttrMaxRegistersPerBlock:
      return p.regsPerBlock;
    case cudaDevAttrMaxRegistersPerMultiprocessor:
      return p.regsPerMultiprocessor;
    case cudaDevAttrMaxPitch:
      return p.memPitch;
    case cudaDevAttrTextureAlignment:
      return p.textureAlignment;
    case cudaDevAttrTexturePitchAlignment:
      return p.texturePitchAlignment;
    case cudaDevAttrSurfaceAlignment:
      return p.surfaceAlignment;
    case cudaDevAttrL2CacheSize:
      return p.l2CacheSize;
    case cudaDevAttrGlobalMemoryBusWidth:
      return p.memoryBusWidth;
    case cudaDevAttrAsyncEngineCount:
      return p.asyncEngineCount;
    case cudaDevAttrMaxPersistingL2CacheSize:
      return p.persistingL2CacheMaxSize;
    case cudaDevAttrMaxAccessPolicyWindowSize:
      return p.accessPolicyMaxWindowSize;
    case cudaDevAttrMaxTexture1DWidth:
      return p.maxTexture1D;
    case cudaDevAttrMaxTexture1DLinearWidth:
      return 1 << 28;
    case cudaDevAttrMaxTexture2DWidth:
      return p.maxTexture2D[0];
    case cudaDevAttrMaxTexture2DHeight:
      return p.maxTexture2D[1];
    case cudaDevAttrMaxTexture3DWidth:
    case cudaDevAttrMaxTexture3DHeight:
    case cudaDevAttrMaxTexture3DDepth:
      return p.maxTexture3D[0];
    case cudaDevAttrClockRate:
      return 1'000'000;  // in kHz: a virtual cycle takes a nanosecond
    case cudaDevAttrMemoryClockRate:
      return 2'619'000;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio:
      return 2;
    case cudaDevAttrGpuOverlap:
    case cudaDevAttrCanMapHostMemory:
    case cudaDevAttrConcurrentKernels:
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrManagedMemory:
    case cudaDevAttrConcurrentManagedAccess:
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrStreamPrioritiesSupported:
    case cudaDevAttrGlobalL1CacheSupported:
    case cudaDevAttrLocalL1CacheSupported:
    case cudaDevAttrComputePreemptionSupported:
    case cudaDevAttrMemoryPoolsSupported:
    case cudaDevAttrHostRegisterSupported:
    case cudaDevAttrCanUseHostPointerForRegisteredMem:
      return 1;
    case cudaDevAttrComputeMode:
    case cudaDevAttrKernelExecTimeout:
    case cudaDevAttrIntegrated:
    case cudaDevAttrEccEnabled:
    case cudaDevAttrTccDriver:
    case cudaDevAttrPciBusId:
    case cudaDevAttrPciDeviceId:
    case cudaDevAttrPciDomainId:
    case cudaDevAttrIsMultiGpuBoard:
    case cudaDevAttrPageableMemoryAccess:
    case cudaDevAttrHostNativeAtomicSupported:
    case cudaDevAttrPageableMemoryAccessUsesHostPageTables:
    case cudaDevAttrDirectManagedMemAccessFromHost:
    case cudaDevAttrMemoryPoolSupportedHandleTypes:
    case cudaDevAttrIpcEventSupport:
      return 0;
    default:
      return std::nullopt;
  }
}

}  // namespace

cudaDeviceProp properties_of(const machine::DeviceModel& device) {
  cudaDeviceProp p{};
  fmt::format_to(p.name, "{}, as modelled by warpsan", device.name);
  p.major = static_cast<int>(device.architecture / 10);
  p.minor = static_cast<int>(device.architecture % 10);
  p.multiProcessorCount = static_cast<int>(device.multiprocessors);
  p.warpSize = 32;
  p.maxThreadsPerBlock = static_cast<int>(device.max_threads_per_block);
  p.maxThreadsPerMultiProcessor = static_cast<int>(device.max_threads_per_multiprocessor);
  p.maxBlocksPerMultiProcessor = static_cast<int>(device.max_blocks_per_multiprocessor);
  std::ranges::copy(std::array{module::kMaxBlock.x, module::kMaxBlock.y, module::kMaxBlock.z},
                    p.maxThreadsDim);
  std::ranges::copy(std::array{module::kMaxGrid.x, module::kMaxGrid.y, module::kMaxGrid.z}, p.maxGridSize);
  p.totalGlobalMem = device.memory_bytes;
  p.totalConstMem = 65536;
  p.sharedMemPerBlock = device.shared_bytes_per_block;
  p.sharedMemPerBlockOptin = device.shared_bytes_per_block_opt_in;
  p.sharedMemPerMultiprocessor = device.shared_bytes_per_multiprocessor;
  p.reservedSharedMemPerBlock = device.reserved_shared_bytes_per_block;
  p.regsPerBlock = p.regsPerMultiprocessor = 65536;
  p.memPitch = 0x7FFFFFFF;
  p.textureAlignment = p.surfaceAlignment = 512;
  p.texturePitchAlignment = 32;
  p.l2CacheSize = 50 << 20;
  p.memoryBusWidth = 5120;
  p.asyncEngineCount = 3;
  p.canMapHostMemory = p.concurrentKernels = p.unifiedAddressing = p.managedMemory = 1;
  p.concurrentManagedAccess = p.cooperativeLaunch = p.streamPrioritiesSupported = 1;
  p.globalL1CacheSupported = p.localL1CacheSupported = p.computePreemptionSupported = 1;
  p.memoryPoolsSupported = p.hostRegisterSupported = p.canUseHostPointerForRegisteredMem = 1;
  p.clusterLaunch = device.has_clusters() ? 1 : 0;
  if (device.architecture >= 80) {
    p.persistingL2CacheMaxSize = 30 << 20;
    p.accessPolicyMaxWindowSize = (128 << 20) - 1024;
  }
  set_texture_limits(p);
  return p;
}

StatusOr<int> read_attribute(Device& device, int number) {
  if (number <= 0 || number >= cudaDevAttrMax) return refuse(Status::kInvalidValue);
  if (const std::optional<int> value = attribute_of(device.model(), static_cast<cudaDeviceAttr>(number)))
    return *value;
  return refuse(device.system().report_unsupported(fmt::format("device attribute {}", number)));
}

}  // namespace warpsan::api
