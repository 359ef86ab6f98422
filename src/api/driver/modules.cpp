// Modules, libraries, and their kernels. A library is a module, and a kernel is a function.
#include <fmt/core.h>

#include "api/driver/api.h"
#include "report/files.h"

using namespace warpsan;
using namespace warpsan::driver;

namespace {

template <typename Handle>
cudaError_t load(Handle* out, const void* bytes,
                 const std::string& origin = "the PTX that the program loaded") {
  return call([&](Context& context) {
    if (out == nullptr || bytes == nullptr) return Status::kInvalidValue;
    return give_pointer(out,
                        context.loader().open(bytes, origin, source::capture_host_stack()).map(number_of));
  });
}

template <typename Handle>
cudaError_t load_file(Handle* out, const char* path) {
  const auto bytes = report::read_file(path == nullptr ? "" : path);
  return bytes ? load(out, bytes->c_str(), fmt::format("`{}`", path)) : cudaErrorFileNotFound;
}

const module::Image* image_of(const void* module) { return static_cast<const module::Image*>(module); }

cudaError_t unload(const void* module) {
  return call([&](Context& context) { return context.loader().close(image_of(module)); });
}

template <typename Handle>
cudaError_t find_kernel(Handle* out, const void* module, const char* name) {
  return call([&](Context& context) {
    if (name == nullptr) return Status::kInvalidValue;
    return give_pointer(out, context.loader().kernel_named(image_of(module), name).map(number_of));
  });
}

cudaError_t find_variable(CUdeviceptr* address, size_t* size, const void* module, const char* name) {
  return call([&](Context& context) {
    if (name == nullptr) return Status::kInvalidValue;
    return status_of(
        context.loader().variable_named(image_of(module), name).map([&](run::Allocation variable) {
          if (address != nullptr) *address = variable.address;
          if (size != nullptr) *size = variable.size;
        }));
  });
}

cudaError_t read_attribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  cudaFuncAttributes all{};
  if (const cudaError_t error = cudaFuncGetAttributes(&all, function); error != cudaSuccess) return error;
  // In the order of their numbers.
  const std::array values{all.maxThreadsPerBlock,
                          static_cast<int>(all.sharedSizeBytes),
                          static_cast<int>(all.constSizeBytes),
                          static_cast<int>(all.localSizeBytes),
                          all.numRegs,
                          all.ptxVersion,
                          all.binaryVersion,
                          all.cacheModeCA,
                          all.maxDynamicSharedSizeBytes,
                          all.preferredShmemCarveout,
                          all.clusterDimMustBeSet,
                          all.requiredClusterWidth,
                          all.requiredClusterHeight,
                          all.requiredClusterDepth,
                          all.nonPortableClusterSizeAllowed,
                          all.clusterSchedulingPolicyPreference};
  if (attribute >= values.size())
    return refuse_feature(fmt::format("function attribute {}", static_cast<int>(attribute)));
  return remember(give(value, values[attribute]));
}

}  // namespace

CUresult cuModuleLoad(CUmodule* module, const char* fname) { return WARPSAN_SERVE(load_file(module, fname)); }

CUresult cuModuleLoadData(CUmodule* module, const void* image) { return WARPSAN_SERVE(load(module, image)); }

// The options steer a compiler, and its logs stay empty.
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned /*numOptions*/,
                            CUjit_option* /*options*/, void** /*optionValues*/) {
  return WARPSAN_SERVE(load(module, image));
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* fatCubin) {
  return WARPSAN_SERVE(load(module, fatCubin));
}

// The machine runs PTX, so the result of linking one text is that text.
struct CUlinkState_st {
  std::string ptx;
};

CUresult cuLinkCreate(unsigned /*numOptions*/, CUjit_option* /*options*/, void** /*optionValues*/,
                      CUlinkState* stateOut) {
  if (stateOut == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *stateOut = new CUlinkState_st;
  return CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void* data, size_t size, const char* /*name*/,
                       unsigned /*numOptions*/, CUjit_option* /*options*/, void** /*optionValues*/) {
  if (state == nullptr || data == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (type != CU_JIT_INPUT_PTX || !state->ptx.empty())
    return WARPSAN_SERVE(refuse_feature("linking of anything but one text of PTX"));
  state->ptx.assign(static_cast<const char*>(data), size);
  return CUDA_SUCCESS;
}

CUresult cuLinkComplete(CUlinkState state, void** cubinOut, size_t* sizeOut) {
  if (state == nullptr || cubinOut == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *cubinOut = state->ptx.data();
  if (sizeOut != nullptr) *sizeOut = state->ptx.size() + 1;
  return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState state) {
  delete state;
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod) { return WARPSAN_SERVE(unload(hmod)); }

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule hmod, const char* name) {
  return WARPSAN_SERVE(find_kernel(hfunc, hmod, name));
}

CUresult cuModuleGetGlobal(CUdeviceptr* dptr, size_t* bytes, CUmodule hmod, const char* name) {
  return WARPSAN_SERVE(find_variable(dptr, bytes, hmod, name));
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option* /*jitOptions*/,
                           void** /*jitOptionsValues*/, unsigned /*numJitOptions*/,
                           CUlibraryOption* /*libraryOptions*/, void** /*libraryOptionValues*/,
                           unsigned /*numLibraryOptions*/) {
  return WARPSAN_SERVE(load(library, code));
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* fileName, CUjit_option* /*jitOptions*/,
                               void** /*jitOptionsValues*/, unsigned /*numJitOptions*/,
                               CUlibraryOption* /*libraryOptions*/, void** /*libraryOptionValues*/,
                               unsigned /*numLibraryOptions*/) {
  return WARPSAN_SERVE(load_file(library, fileName));
}

CUresult cuLibraryUnload(CUlibrary library) { return WARPSAN_SERVE(unload(library)); }

CUresult cuLibraryGetKernel(CUkernel* pKernel, CUlibrary library, const char* name) {
  return WARPSAN_SERVE(find_kernel(pKernel, library, name));
}

CUresult cuLibraryGetGlobal(CUdeviceptr* dptr, size_t* bytes, CUlibrary library, const char* name) {
  return WARPSAN_SERVE(find_variable(dptr, bytes, library, name));
}

CUresult cuLibraryGetModule(CUmodule* pMod, CUlibrary library) {
  return WARPSAN_SERVE(remember(give_pointer(pMod, number_of(library))));
}

CUresult cuKernelGetFunction(CUfunction* pFunc, CUkernel kernel) {
  return WARPSAN_SERVE(cudaGetFuncBySymbol(pFunc, kernel));
}

CUresult cuFuncGetAttribute(int* pi, CUfunction_attribute attrib, CUfunction hfunc) {
  return WARPSAN_SERVE(read_attribute(pi, attrib, hfunc));
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
  return WARPSAN_SERVE(cudaFuncSetAttribute(hfunc, static_cast<cudaFuncAttribute>(attrib), value));
}

CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config) {
  return WARPSAN_SERVE(cudaFuncSetCacheConfig(hfunc, static_cast<cudaFuncCache>(config)));
}

CUresult cuFuncGetName(const char** name, CUfunction hfunc) {
  return WARPSAN_SERVE(cudaFuncGetName(name, hfunc));
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t* paramOffset, size_t* paramSize) {
  return WARPSAN_SERVE(cudaFuncGetParamInfo(func, paramIndex, paramOffset, paramSize));
}

CUresult cuOccupancyMaxActiveClusters(int* numClusters, CUfunction func, const CUlaunchConfig* config) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const cudaLaunchConfig_t same = config_of(*config);
  return WARPSAN_SERVE(cudaOccupancyMaxActiveClusters(numClusters, func, &same));
}

CUresult cuOccupancyMaxPotentialClusterSize(int* clusterSize, CUfunction func, const CUlaunchConfig* config) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const cudaLaunchConfig_t same = config_of(*config);
  return WARPSAN_SERVE(cudaOccupancyMaxPotentialClusterSize(clusterSize, func, &same));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
  return WARPSAN_SERVE(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize, dynamicSMemSize));
}
