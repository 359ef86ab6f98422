// Kernels' attributes, and occupancy.
#include <fmt/core.h>

#include "api/runtime/commands.h"

using namespace warpsan;
using namespace warpsan::cudart;
using module::Function;

namespace {

cudaError_t with_function(const void* address, const std::function<Status(Context&, Function&)>& body) {
  return call([&](Context& context) {
    const auto function = context.loader().find_function(address, source::capture_host_stack());
    return function ? body(context, **function) : function.error();
  });
}

module::LaunchShape shape_of(const cudaLaunchConfig_t& config) {
  const auto [grid, block] = std::pair(config.gridDim, config.blockDim);
  return {.grid = {grid.x, grid.y, grid.z},
          .block = {block.x, block.y, block.z},
          .dynamic_shared_bytes = config.dynamicSmemBytes,
          .cluster = manner_of(config).cluster};
}

}  // namespace

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr, const void* func) {
  return with_function(func, [&](Context& context, Function& function) {
    cudaFuncAttributes found{};
    found.sharedSizeBytes = function.signature().static_shared_bytes;
    found.localSizeBytes = function.signature().local_bytes;
    found.maxThreadsPerBlock = static_cast<int>(function.max_threads());
    found.numRegs = 32;  // PTX does not fix them; this many never limit occupancy
    found.ptxVersion = static_cast<int>(function.signature().ptx_target);
    found.binaryVersion = static_cast<int>(context.simulator().device().architecture);
    found.maxDynamicSharedSizeBytes = static_cast<int>(function.max_dynamic_shared_bytes());
    found.preferredShmemCarveout = function.shared_carveout();
    const Dim3 cluster = function.signature().required_cluster.value_or(Dim3{0, 0, 0});
    found.clusterDimMustBeSet = function.signature().needs_cluster ? 1 : 0;
    found.requiredClusterWidth = static_cast<int>(cluster.x);
    found.requiredClusterHeight = static_cast<int>(cluster.y);
    found.requiredClusterDepth = static_cast<int>(cluster.z);
    found.nonPortableClusterSizeAllowed = function.allows_large_clusters() ? 1 : 0;
    return give(attr, found);
  });
}

cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attr, int value) {
  return with_function(func, [&](Context& context, Function& function) {
    if (attr == cudaFuncAttributeMaxDynamicSharedMemorySize)
      return function.set_max_dynamic_shared_bytes(value) ? Status::kSuccess : Status::kInvalidValue;
    if (attr == cudaFuncAttributePreferredSharedMemoryCarveout)
      return function.set_shared_carveout(value) ? Status::kSuccess : Status::kInvalidValue;
    if (attr == cudaFuncAttributeNonPortableClusterSizeAllowed) {
      function.allow_large_clusters(value != 0);
      return Status::kSuccess;
    }
    if (attr == cudaFuncAttributeClusterSchedulingPolicyPreference) return Status::kSuccess;
    return context.report_unsupported(fmt::format("function attribute {}", static_cast<int>(attr)));
  });
}

// Caches are no part of the model.
cudaError_t cudaFuncSetCacheConfig(const void* func, cudaFuncCache cacheConfig) {
  return with_function(func, [&](Context&, Function&) {
    return cacheConfig <= cudaFuncCachePreferEqual ? Status::kSuccess : Status::kInvalidValue;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* numBlocks, const void* func,
                                                                   int blockSize, size_t dynamicSMemSize,
                                                                   unsigned flags) {
  return with_function(func, [&](Context&, Function& function) {
    if (blockSize <= 0 || flags > cudaOccupancyDisableCachingOverride) return Status::kInvalidValue;
    return give(numBlocks, function.blocks_per_multiprocessor(blockSize, dynamicSMemSize));
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, const void* func, int blockSize,
                                                          size_t dynamicSMemSize) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize, dynamicSMemSize,
                                                                0);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* dynamicSmemSize, const void* func,
                                                      int numBlocks, int blockSize) {
  return with_function(func, [&](Context&, Function& function) {
    if (numBlocks <= 0 || blockSize <= 0) return Status::kInvalidValue;
    const auto fits = [&](u32 bytes) {
      return std::cmp_greater_equal(function.blocks_per_multiprocessor(blockSize, bytes), numBlocks);
    };
    u32 bytes = 0;
    for (u32 step = 1 << 20; step > 0; step /= 2) bytes += fits(bytes + step) ? step : 0;
    return fits(bytes) ? give(dynamicSmemSize, bytes) : Status::kInvalidValue;
  });
}

// Any multiprocessors can hold a cluster here. Those of a GPU come in groups, so it may hold fewer.
cudaError_t cudaOccupancyMaxActiveClusters(int* numClusters, const void* func,
                                           const cudaLaunchConfig_t* launchConfig) {
  return with_function(func, [&](Context&, Function& function) {
    if (launchConfig == nullptr) return Status::kInvalidValue;
    const module::LaunchShape shape = shape_of(*launchConfig);
    const auto cluster = function.cluster_for(shape);
    if (!cluster) return status_of(cluster.error());
    return give(numClusters, *cluster ? function.resident_blocks(shape) / (*cluster)->volume() : 0);
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* clusterSize, const void* func,
                                                 const cudaLaunchConfig_t* launchConfig) {
  return with_function(func, [&](Context&, Function& function) {
    if (launchConfig == nullptr) return Status::kInvalidValue;
    const std::optional<Dim3>& required = function.signature().required_cluster;
    const u32 fitting =
        std::min(function.largest_cluster(), function.resident_blocks(shape_of(*launchConfig)));
    return give(clusterSize, required ? required->volume() : fitting);
  });
}

cudaError_t cudaFuncGetName(const char** name, const void* func) {
  return with_function(func,
                       [&](Context&, Function& function) { return give(name, function.name().c_str()); });
}

cudaError_t cudaFuncGetParamInfo(const void* func, size_t paramIndex, size_t* paramOffset,
                                 size_t* paramSize) {
  return with_function(func, [&](Context&, Function& function) {
    const auto& parameters = function.signature().parameters;
    if (paramIndex >= parameters.size()) return Status::kInvalidValue;
    if (paramSize != nullptr) *paramSize = parameters[paramIndex].size;
    return give(paramOffset, parameters[paramIndex].offset);
  });
}

// The driver's handle of a kernel is the runtime's.
cudaError_t cudaGetFuncBySymbol(cudaFunction_t* functionPtr, const void* symbolPtr) {
  return with_function(symbolPtr,
                       [&](Context&, Function&) { return give_pointer(functionPtr, number_of(symbolPtr)); });
}
