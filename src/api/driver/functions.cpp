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

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
  return with_function(func, [&](LoadedFunction& function) {
    return give(numBlocks, function.blocks_per_multiprocessor(blockSize, dynamicSMemSize));
  });
}
