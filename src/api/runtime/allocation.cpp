#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::runtime;
using run::MemoryKind;

namespace {

cudaError_t allocate_pinned(const char* name, void** pointer, size_t size, unsigned flags) {
  return with_context(unless_capture_forbids([&](Context& context) {
    if (pointer == nullptr) return Status::kInvalidValue;
    return give_pointer(pointer,
                        context.system().memory().allocate_pinned(context, Call::here(name), size, flags));
  }));
}

cudaError_t allocate_rows(const char* name, void** pointer, size_t* pitch, size_t width, size_t height) {
  return with_context(unless_capture_forbids([&](Context& context) {
    if (pointer == nullptr || pitch == nullptr) return Status::kInvalidValue;
    const auto rows = context.system().memory().allocate_rows(context, Call::here(name), width, height);
    if (!rows) return rows.error();
    *pitch = rows->pitch;
    return give_pointer(pointer, rows->address);
  }));
}

template <typename Use>
cudaError_t with_symbol(const void* symbol, const Use& use) {
  return with_context([&](Context& context) {
    const auto variable = context.loader().find_variable(symbol, source::capture_host_stack());
    return variable ? use(*variable) : variable.error();
  });
}

}  // namespace

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  return with_context(unless_capture_forbids([&](Context& context) {
    if (devPtr == nullptr) return Status::kInvalidValue;
    return give_pointer(devPtr,
                        context.system().memory().allocate_device(context, Call::here("cudaMalloc"), size));
  }));
}

cudaError_t cudaMallocHost(void** ptr, size_t size) {
  return allocate_pinned("cudaMallocHost", ptr, size, 0);
}

cudaError_t cudaHostAlloc(void** pHost, size_t size, unsigned flags) {
  return allocate_pinned("cudaHostAlloc", pHost, size, flags);
}

cudaError_t cudaMallocManaged(void** devPtr, size_t size, unsigned flags) {
  return with_context(unless_capture_forbids([&](Context& context) {
    if (devPtr == nullptr) return Status::kInvalidValue;
    return give_pointer(devPtr, context.system().memory().allocate_managed(
                                    context, Call::here("cudaMallocManaged"), size, flags));
  }));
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
  return with_context([&](Context& context) {
    return context.system().memory().register_host(context, Call::here("cudaHostRegister"), number_of(ptr),
                                                   size, flags);
  });
}

cudaError_t cudaHostUnregister(void* ptr) {
  return with_context([&](Context& context) {
    return context.system().memory().unregister_host(Call::here("cudaHostUnregister"), number_of(ptr));
  });
}

cudaError_t cudaHostGetFlags(unsigned* pFlags, void* pHost) {
  return with_context([&](Context& context) {
    const StatusOr<u32> flags = context.system().memory().host_flags(number_of(pHost));
    return flags ? give(pFlags, *flags | cudaHostAllocMapped) : flags.error();
  });
}

cudaError_t cudaFree(void* devPtr) {
  if (devPtr == nullptr) return with_context([](Context&) { return Status::kSuccess; });
  return with_context(unless_capture_forbids([&](Context& context) {
    return context.system().memory().free_device(Call::here("cudaFree"), number_of(devPtr));
  }));
}

cudaError_t cudaFreeHost(void* ptr) {
  return with_context(unless_capture_forbids([&](Context& context) {
    return context.system().memory().free_pinned(Call::here("cudaFreeHost"), number_of(ptr));
  }));
}

cudaError_t cudaHostGetDevicePointer(void** pDevice, void* pHost, unsigned flags) {
  return with_context([&](Context& context) {
    return give_pointer(pDevice, context.system().memory().device_address_of(number_of(pHost), flags));
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  return with_context([&](Context& context) {
    cudaPointerAttributes found{.type = cudaMemoryTypeUnregistered, .device = cudaInvalidDeviceId};
    found.hostPointer = pointer_from<void*>(number_of(ptr));
    if (const auto allocation = context.system().simulator().find_allocation(number_of(ptr))) {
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
  return with_context([&](Context& context) {
    const auto allocation = context.system().simulator().find_allocation(number_of(devPtr));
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
