#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::cudart;
using run::MemoryKind;

namespace {

cudaError_t allocate(const char* name, void** pointer, size_t size, MemoryKind kind, unsigned flags = 0) {
  return call([&](Context& context) {
    if (pointer == nullptr) return Status::kInvalidValue;
    return give_pointer(pointer, context.memory().allocate(from_here(name), size, kind, flags));
  });
}

cudaError_t allocate_rows(const char* name, void** pointer, size_t* pitch, size_t width, size_t height) {
  if (pitch == nullptr) return remember(Status::kInvalidValue);
  *pitch = align_up<size_t>(width, 512);
  size_t size = 0;
  if (*pitch < width || __builtin_mul_overflow(*pitch, height, &size)) return remember(Status::kOutOfMemory);
  return allocate(name, pointer, size, MemoryKind::kDevice);
}

template <typename Use>
cudaError_t with_symbol(const void* symbol, const Use& use) {
  return call([&](Context& context) {
    const auto variable = context.loader().find_variable(symbol, source::capture_host_stack());
    return variable ? use(*variable) : variable.error();
  });
}

}  // namespace

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  return allocate("cudaMalloc", devPtr, size, MemoryKind::kDevice);
}

cudaError_t cudaMallocHost(void** ptr, size_t size) {
  return allocate("cudaMallocHost", ptr, size, MemoryKind::kPinned);
}

cudaError_t cudaHostAlloc(void** pHost, size_t size, unsigned flags) {
  constexpr unsigned kKnown = cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
  if ((flags & ~kKnown) != 0) return remember(Status::kInvalidValue);
  return allocate("cudaHostAlloc", pHost, size, MemoryKind::kPinned, flags);
}

cudaError_t cudaMallocManaged(void** devPtr, size_t size, unsigned flags) {
  if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost) return remember(Status::kInvalidValue);
  return allocate("cudaMallocManaged", devPtr, size, MemoryKind::kManaged);
}

cudaError_t cudaMallocPitch(void** devPtr, size_t* pitch, size_t width, size_t height) {
  return allocate_rows("cudaMallocPitch", devPtr, pitch, width, height);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pitchedDevPtr, cudaExtent extent) {
  size_t rows = 0;
  if (pitchedDevPtr == nullptr) return remember(Status::kInvalidValue);
  if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) return remember(Status::kOutOfMemory);
  *pitchedDevPtr = {.xsize = extent.width, .ysize = extent.height};
  return allocate_rows("cudaMalloc3D", &pitchedDevPtr->ptr, &pitchedDevPtr->pitch, extent.width, rows);
}

cudaError_t cudaHostRegister(void* ptr, size_t size, unsigned flags) {
  constexpr unsigned kKnown = cudaHostRegisterPortable | cudaHostRegisterMapped | cudaHostRegisterReadOnly;
  return call([&](Context& context) {
    if ((flags & ~kKnown) != 0) return Status::kInvalidValue;
    return context.memory().register_host(from_here("cudaHostRegister"), number_of(ptr), size, flags);
  });
}

cudaError_t cudaHostUnregister(void* ptr) {
  return call([&](Context& context) {
    return context.memory().unregister_host(from_here("cudaHostUnregister"), number_of(ptr));
  });
}

cudaError_t cudaHostGetFlags(unsigned* pFlags, void* pHost) {
  return call([&](Context& context) {
    const StatusOr<u32> flags = context.memory().host_flags(number_of(pHost));
    return flags ? give(pFlags, *flags | cudaHostAllocMapped) : flags.error();
  });
}

cudaError_t cudaFree(void* devPtr) {
  return call([&](Context& context) {
    return context.memory().free_device(from_here("cudaFree"), number_of(devPtr));
  });
}

cudaError_t cudaFreeHost(void* ptr) {
  return call([&](Context& context) {
    return context.memory().free_pinned(from_here("cudaFreeHost"), number_of(ptr));
  });
}

cudaError_t cudaHostGetDevicePointer(void** pDevice, void* pHost, unsigned flags) {
  return call([&](Context& context) {
    const auto allocation = context.simulator().find_allocation(number_of(pHost));
    const bool is_mapped = allocation && allocation->kind != MemoryKind::kDevice;
    return is_mapped && flags == 0 ? give(pDevice, pHost) : Status::kInvalidValue;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  return call([&](Context& context) {
    cudaPointerAttributes found{.type = cudaMemoryTypeUnregistered, .device = cudaInvalidDeviceId};
    found.hostPointer = pointer_from<void*>(number_of(ptr));
    if (const auto allocation = context.simulator().find_allocation(number_of(ptr))) {
      found.device = 0;
      found.devicePointer = found.hostPointer;
      found.type = allocation->kind == MemoryKind::kPinned ? cudaMemoryTypeHost : cudaMemoryTypeManaged;
      if (allocation->kind == MemoryKind::kDevice) {
        found.type = cudaMemoryTypeDevice;
        found.hostPointer = nullptr;
      }
    }
    return give(attributes, found);
  });
}

// Advice changes where pages live, and never what they hold.
cudaError_t cudaMemAdvise(const void* devPtr, size_t count, cudaMemoryAdvise /*advice*/,
                          cudaMemLocation /*location*/) {
  return call([&](Context& context) {
    const auto allocation = context.simulator().find_allocation(number_of(devPtr));
    const bool fits = allocation && count <= allocation->address + allocation->size - number_of(devPtr);
    return fits && allocation->kind == MemoryKind::kManaged ? Status::kSuccess : Status::kInvalidValue;
  });
}

cudaError_t cudaGetSymbolAddress(void** devPtr, const void* symbol) {
  return with_symbol(symbol,
                     [&](const run::Allocation& variable) { return give_pointer(devPtr, variable.address); });
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  return with_symbol(symbol, [&](const run::Allocation& variable) { return give(size, variable.size); });
}
