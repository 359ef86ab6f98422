// Kernels' attributes, and occupancy.
#include "api/common/launch_attributes.h"
#include "api/runtime/api.h"
#include "cuda/function_calls.h"

using namespace warpsan;
using namespace warpsan::runtime;
using cuda::FunctionAttribute;
using cuda::LoadedFunction;

namespace {

cudaError_t with_function(const void* handle, const Body<LoadedFunction>& body) {
  return with_context([&](Context& context) {
    StatusOr<LoadedFunction> function = LoadedFunction::find(context.system(), &context, handle);
    return function ? body(*function) : function.error();
  });
}

module::LaunchShape whole_shape_of(const cudaLaunchConfig_t& config) {
  return with_attributes(shape_of(config.gridDim, config.blockDim, config.dynamicSmemBytes),
                         {config.attrs, config.numAttrs});
}

}  // namespace

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr, const void* func) {
  return with_function(func, [&](LoadedFunction& function) {
    cudaFuncAttributes all{};
    all.sharedSizeBytes = function.attribute(FunctionAttribute::kSharedBytes);
    all.localSizeBytes = function.attribute(FunctionAttribute::kLocalBytes);
    all.maxThreadsPerBlock = function.attribute(FunctionAttribute::kMaxThreadsPerBlock);
    all.numRegs = function.attribute(FunctionAttribute::kRegisters);
    all.ptxVersion = function.attribute(FunctionAttribute::kPtxVersion);
    all.binaryVersion = function.attribute(FunctionAttribute::kBinaryVersion);
    all.maxDynamicSharedSizeBytes = function.attribute(FunctionAttribute::kMaxDynamicSharedBytes);
    all.preferredShmemCarveout = function.attribute(FunctionAttribute::kSharedCarveout);
    all.clusterDimMustBeSet = function.attribute(FunctionAttribute::kNeedsCluster);
    all.requiredClusterWidth = function.attribute(FunctionAttribute::kClusterWidth);
    all.requiredClusterHeight = function.attribute(FunctionAttribute::kClusterHeight);
    all.requiredClusterDepth = function.attribute(FunctionAttribute::kClusterDepth);
    all.nonPortableClusterSizeAllowed = function.attribute(FunctionAttribute::kAllowsLargeClusters);
    return give(attr, all);
  });
}

cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attr, int value) {
  return with_function(func, [&](LoadedFunction& function) { return function.set_attribute(attr, value); });
}

cudaError_t cudaFuncSetCacheConfig(const void* func, cudaFuncCache cacheConfig) {
  return with_function(func,
                       [&](LoadedFunction&) { return LoadedFunction::set_cache_preference(cacheConfig); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* numBlocks, const void* func,
                                                                   int blockSize, size_t dynamicSMemSize,
                                                                   unsigned flags) {
  return with_function(func, [&](LoadedFunction& function) {
    if (flags > cudaOccupancyDisableCachingOverride) return Status::kInvalidValue;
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
  return with_function(func, [&](LoadedFunction& function) {
    return give(dynamicSmemSize, function.available_dynamic_shared_bytes(numBlocks, blockSize));
  });
}

cudaError_t cudaOccupancyMaxActiveClusters(int* numClusters, const void* func,
                                           const cudaLaunchConfig_t* launchConfig) {
  return with_function(func, [&](LoadedFunction& function) {
    if (launchConfig == nullptr) return Status::kInvalidValue;
    return give(numClusters, function.resident_clusters(whole_shape_of(*launchConfig)));
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* clusterSize, const void* func,
                                                 const cudaLaunchConfig_t* launchConfig) {
  return with_function(func, [&](LoadedFunction& function) {
    if (launchConfig == nullptr) return Status::kInvalidValue;
    return give(clusterSize, function.largest_cluster(whole_shape_of(*launchConfig)));
  });
}

cudaError_t cudaFuncGetName(const char** name, const void* func) {
  return with_function(func, [&](LoadedFunction& function) { return give(name, function.name()); });
}

cudaError_t cudaFuncGetParamInfo(const void* func, size_t paramIndex, size_t* paramOffset,
                                 size_t* paramSize) {
  return with_function(func, [&](LoadedFunction& function) {
    const auto parameter = function.parameter(paramIndex);
    if (!parameter) return parameter.error();
    if (paramSize != nullptr) *paramSize = parameter->size;
    return give(paramOffset, parameter->offset);
  });
}

// The driver's handle of a kernel is the runtime's.
cudaError_t cudaGetFuncBySymbol(cudaFunction_t* functionPtr, const void* symbolPtr) {
  return with_function(symbolPtr,
                       [&](LoadedFunction&) { return give_pointer(functionPtr, number_of(symbolPtr)); });
}
