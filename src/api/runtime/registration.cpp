// The calls that nvcc's generated code makes before `main`, for `<<<>>>`, and at exit.
#include <vector>

#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::runtime;
using cuda::Process;
using module::Image;
using module::Registry;

namespace {

struct CallConfiguration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

// A launch's arguments may launch kernels themselves. It is never freed, since a static destructor may too.
std::vector<CallConfiguration>& configurations() {
  thread_local auto* const stack = new std::vector<CallConfiguration>;
  return *stack;
}

Image* image_of(void** handle) { return reinterpret_cast<Image*>(handle); }

// The loader runs this after the program's own exit handlers.
[[gnu::destructor]] void finish_process() { Process::instance().finish(); }

}  // namespace

WARPSAN_EXPORT void** __cudaRegisterFatBinary(void* wrapper) {
  Image* image = nullptr;
  Process::instance().with_registry([&](Registry& registry) { image = &registry.add_image(wrapper); });
  return reinterpret_cast<void**>(image);
}

WARPSAN_EXPORT void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}

WARPSAN_EXPORT void __cudaUnregisterFatBinary(void** handle) {
  Process::instance().with_registry([&](Registry& registry) { registry.remove_image(*image_of(handle)); });
}

// nvcc passes more arguments to these three, which say nothing that the PTX does not.
WARPSAN_EXPORT void __cudaRegisterFunction(void** handle, const char* host_address, char* /*device*/,
                                           const char* name) {
  Process::instance().with_registry([&](Registry& registry) {
    registry.add_kernel(host_address, {image_of(handle), name});
  });
}

WARPSAN_EXPORT void __cudaRegisterVar(void** handle, char* host_address, char* /*device*/, const char* name) {
  Process::instance().with_registry([&](Registry& registry) {
    registry.add_variable(host_address, {image_of(handle), name});
  });
}

WARPSAN_EXPORT void __cudaRegisterManagedVar(void** handle, void** host_pointer, char* /*device*/,
                                             const char* name) {
  Process::instance().with_registry([&](Registry& registry) {
    image_of(handle)->managed_variables.push_back({name, host_pointer});
    registry.add_variable(host_pointer, {image_of(handle), name});
  });
}

WARPSAN_EXPORT char __cudaInitModule(void** handle) {
  const cudaError_t error = with_system([&](System& system) {
    const StatusOr<Context*> context = cuda::context_for_runtime(system);
    if (!context) return context.error();
    return status_of((*context)->loader().load(*image_of(handle), source::capture_host_stack()));
  });
  return error == cudaSuccess ? 1 : 0;
}

WARPSAN_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                                    cudaStream_t stream) {
  configurations().push_back({grid, block, shared_bytes, stream});
  return 0;
}

WARPSAN_EXPORT cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                                      cudaStream_t* stream) {
  if (configurations().empty()) return remember(Status::kMissingConfiguration);
  const CallConfiguration top = configurations().back();
  configurations().pop_back();
  *grid = top.grid;
  *block = top.block;
  *shared_bytes = top.shared_bytes;
  *stream = top.stream;
  is_in_launch_stub() = true;
  return cudaSuccess;
}

// A kernel's handle is the address of its host stub.
WARPSAN_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* host_address) {
  return remember(give(kernel, pointer_from<cudaKernel_t>(number_of(host_address))));
}

cudaError_t cudaGetKernel(cudaKernel_t* kernelPtr, const void* entryFuncAddr) {
  return __cudaGetKernel(kernelPtr, entryFuncAddr);
}
