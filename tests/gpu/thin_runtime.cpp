// The calls of a CUDA runtime that `--gpu` has to see, made through the driver as NVIDIA's runtime makes
// them. With the simulator as that driver, and as the rest of the runtime, a program can be screened with no
// GPU.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <map>
#include <string>

#define EXPORT extern "C" [[gnu::visibility("default")]]
#define DRIVER(name, ...) static_cast<cudaError_t>(entry_point<decltype(name)>(#name)(__VA_ARGS__))

namespace {

template <typename Function>
Function* entry_point(const char* name) {
  static auto* const look_up = reinterpret_cast<decltype(&cuGetProcAddress)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  void* function = nullptr;
  look_up(name, &function, CUDA_VERSION, CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
  return reinterpret_cast<Function*>(function);
}

struct Image {
  void* wrapper = nullptr;
  CUlibrary library = nullptr;
};

struct Symbol {
  Image* image = nullptr;
  std::string name;
};

std::map<const void*, Symbol>& symbols() {
  static auto* const all = new std::map<const void*, Symbol>;
  return *all;
}

void enter_context() {
  CUcontext context = nullptr;
  DRIVER(cuCtxGetCurrent, &context);
  if (context != nullptr) return;
  DRIVER(cuInit, 0);
  DRIVER(cuDevicePrimaryCtxRetain, &context, 0);
  DRIVER(cuCtxSetCurrent, context);
}

CUlibrary library_of(const Symbol& symbol) {
  enter_context();
  Image& image = *symbol.image;
  if (image.library == nullptr)
    DRIVER(cuLibraryLoadData, &image.library, image.wrapper, nullptr, nullptr, 0, nullptr, nullptr, 0);
  return image.library;
}

CUfunction function_of(const void* stub) {
  const Symbol& symbol = symbols().at(stub);
  CUkernel kernel = nullptr;
  DRIVER(cuLibraryGetKernel, &kernel, library_of(symbol), symbol.name.c_str());
  return reinterpret_cast<CUfunction>(kernel);
}

char* address_of(const void* variable) {
  const Symbol& symbol = symbols().at(variable);
  CUdeviceptr address = 0;
  DRIVER(cuLibraryGetGlobal, &address, nullptr, library_of(symbol), symbol.name.c_str());
  return reinterpret_cast<char*>(address);
}

// The simulator's own definition, for calls that need only another handle.
template <typename Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
EXPORT void** __cudaRegisterFatBinary(void* wrapper) { return reinterpret_cast<void**>(new Image{wrapper}); }
EXPORT void __cudaUnregisterFatBinary(void** /*image*/) {}

EXPORT void __cudaRegisterFunction(void** image, const char* stub, char* /*device*/, const char* name) {
  symbols()[stub] = {reinterpret_cast<Image*>(image), name};
}

EXPORT void __cudaRegisterVar(void** image, char* variable, char* /*device*/, const char* name) {
  symbols()[variable] = {reinterpret_cast<Image*>(image), name};
}

EXPORT cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  enter_context();
  return DRIVER(cuMemAlloc, reinterpret_cast<CUdeviceptr*>(pointer), bytes);
}

EXPORT cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  enter_context();
  return DRIVER(cuMemHostAlloc, pointer, bytes, flags);
}

EXPORT cudaError_t cudaFree(void* pointer) {
  enter_context();
  return DRIVER(cuMemFree, reinterpret_cast<CUdeviceptr>(pointer));
}

EXPORT cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  enter_context();
  return DRIVER(cuStreamCreate, stream, flags);
}

EXPORT cudaError_t cudaMemcpyToSymbol(const void* variable, const void* from, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind) {
  return cudaMemcpy(address_of(variable) + offset, from, bytes, kind);
}

EXPORT cudaError_t cudaMemcpyFromSymbol(void* to, const void* variable, size_t bytes, size_t offset,
                                        cudaMemcpyKind kind) {
  return cudaMemcpy(to, address_of(variable) + offset, bytes, kind);
}

EXPORT cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments, size_t shared,
                                    cudaStream_t stream) {
  return DRIVER(cuLaunchKernel, function_of(stub), grid.x, grid.y, grid.z, block.x, block.y, block.z, shared,
                stream, arguments, nullptr);
}

EXPORT cudaError_t __cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                                      size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(stub, grid, block, arguments, shared, stream);
}

EXPORT cudaError_t cudaLaunchCooperativeKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                                               size_t shared, cudaStream_t stream) {
  return DRIVER(cuLaunchCooperativeKernel, function_of(stub), grid.x, grid.y, grid.z, block.x, block.y,
                block.z, shared, stream, arguments);
}

EXPORT cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* stub, void** arguments) {
  auto [grid, block, shared, stream, attributes, count] = *config;
  const CUlaunchConfig same{grid.x,
                            grid.y,
                            grid.z,
                            block.x,
                            block.y,
                            block.z,
                            static_cast<unsigned>(shared),
                            stream,
                            reinterpret_cast<CUlaunchAttribute*>(attributes),
                            count};
  return DRIVER(cuLaunchKernelEx, &same, function_of(stub), arguments, nullptr);
}

EXPORT cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* stub) {
  return next<decltype(cudaFuncGetAttributes)>(__func__)(attributes, function_of(stub));
}

EXPORT cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute attribute, int value) {
  return next<decltype(cudaFuncSetAttribute)>(__func__)(function_of(stub), attribute, value);
}

EXPORT cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* stub,
                                                                          int threads, size_t shared,
                                                                          unsigned /*flags*/) {
  return DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, function_of(stub), threads, shared);
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
