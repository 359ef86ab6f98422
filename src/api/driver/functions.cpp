// Kernels' attributes, and occupancy. A library's kernel and its function in each context have one handle.
#include "api/driver/api.h"
#include "cuda/function_calls.h"

using namespace warpsan;
using namespace warpsan::driver;
using cuda::LoadedFunction;

namespace {

CUresult with_function(const void* handle, const Body<LoadedFunction>& body) {
  return with_handles([&](System& system) {
    StatusOr<LoadedFunction> function = LoadedFunction::find(system, cuda::context_for_driver(), handle);
    return function ? body(*function) : function.error();
  });
}

}  // namespace

CUresult cuKernelGetFunction(CUfunction* pFunc, CUkernel kernel) {
  return with_function(kernel, [&](LoadedFunction&) { return give_pointer(pFunc, number_of(kernel)); });
}

CUresult cuFuncGetAttribute(int* pi, CUfunction_attribute attrib, CUfunction hfunc) {
  return with_function(hfunc,
                       [&](LoadedFunction& function) { return give(pi, function.read_attribute(attrib)); });
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
  return with_function(hfunc,
                       [&](LoadedFunction& function) { return function.set_attribute(attrib, value); });
}

CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config) {
  return with_function(hfunc, [&](LoadedFunction&) { return LoadedFunction::set_cache_preference(config); });
}

CUresult cuFuncGetName(const char** name, CUfunction hfunc) {
  return with_function(hfunc, [&](LoadedFunction& function) { return give(name, function.name()); });
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t* paramOffset, size_t* paramSize) {
  return with_function(func, [&](LoadedFunction& function) {
    const auto parameter = function.parameter(paramIndex);
    if (!parameter) return parameter.error();
    if (paramSize != nullptr) *paramSize = parameter->size;
    return give(paramOffset, parameter->offset);
  });
}

CUresult cuOccupancyMaxActiveClusters(int* numClusters, CUfunction func, const CUlaunchConfig* config) {
  return with_function(func, [&](LoadedFunction& function) {
    if (config == nullptr) return Status::kInvalidValue;
    return give(numClusters,
                function.resident_clusters(with_attributes(shape_of(*config), attributes_of(*config))));
  });
}

CUresult cuOccupancyMaxPotentialClusterSize(int* clusterSize, CUfunction func, const CUlaunchConfig* config) {
  return with_function(func, [&](LoadedFunction& function) {
    if (config == nullptr) return Status::kInvalidValue;
    return give(clusterSize, function.largest_cluster(shape_of(*config)));
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* numBlocks, CUfunction func, int blockSize,
                                                              size_t dynamicSMemSize, unsigned flags) {
  return with_function(func, [&](LoadedFunction& function) {
    if (flags > CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE) return Status::kInvalidValue;
    return give(numBlocks, function.blocks_per_multiprocessor(blockSize, dynamicSMemSize));
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize, dynamicSMemSize, 0);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t* dynamicSmemSize, CUfunction func, int numBlocks,
                                                 int blockSize) {
  return with_function(func, [&](LoadedFunction& function) {
    return give(dynamicSmemSize, function.available_dynamic_shared_bytes(numBlocks, blockSize));
  });
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int* minGridSize, int* blockSize, CUfunction func,
                                                   CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                                   size_t dynamicSMemSize, int blockSizeLimit,
                                                   unsigned flags) {
  return with_function(func, [&](LoadedFunction& function) {
    if (flags > CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE || minGridSize == nullptr) return Status::kInvalidValue;
    const auto best = function.best_block_size(blockSizeLimit, [&](int threads) {
      return blockSizeToDynamicSMemSize != nullptr ? blockSizeToDynamicSMemSize(threads) : dynamicSMemSize;
    });
    if (!best) return best.error();
    *minGridSize = static_cast<int>(best->blocks);
    return give(blockSize, best->threads);
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int* minGridSize, int* blockSize, CUfunction func,
                                          CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                          size_t dynamicSMemSize, int blockSizeLimit) {
  return cuOccupancyMaxPotentialBlockSizeWithFlags(minGridSize, blockSize, func, blockSizeToDynamicSMemSize,
                                                   dynamicSMemSize, blockSizeLimit, 0);
}
