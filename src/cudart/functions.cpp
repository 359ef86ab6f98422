// Kernels' attributes, and occupancy.
#include <fmt/core.h>

#include "cudart/api.h"

using namespace warpsan;
using namespace warpsan::cudart;
using engine::Function;

namespace {

cudaError_t with_function(const void* address, const std::function<Status(Context&, Function&)>& body) {
  return call([&](Context& context) {
    const auto function = context.loader().find_function(address, engine::capture_host_stack());
    return function ? body(context, **function) : function.error();
  });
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
    return give(attr, found);
  });
}

cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attr, int value) {
  return with_function(func, [&](Context& context, Function& function) {
    if (attr == cudaFuncAttributeMaxDynamicSharedMemorySize)
      return function.set_max_dynamic_shared_bytes(value);
    if (attr == cudaFuncAttributePreferredSharedMemoryCarveout) return function.set_shared_carveout(value);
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
