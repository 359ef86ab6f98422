#include "api/driver/api.h"

using namespace warpsan;
using namespace warpsan::driver;

namespace {

CUresult allocate_pinned(const char* name, void** out, size_t size, unsigned flags) {
  return with_context(unless_capture_forbids([&](Context& context) {
    if (out == nullptr) return Status::kInvalidValue;
    return give_pointer(out,
                        context.system().memory().allocate_pinned(context, Call::here(name), size, flags));
  }));
}

}  // namespace

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return with_context([&](Context& context) {
    if (free != nullptr) *free = context.device().free_bytes();
    if (total != nullptr) *total = context.device().model().memory_bytes;
    return Status::kSuccess;
  });
}

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  return with_context(unless_capture_forbids([&](Context& context) {
    if (dptr == nullptr || bytesize == 0) return Status::kInvalidValue;
    return give(dptr, context.system().memory().allocate_device(context, Call::here("cuMemAlloc"), bytesize));
  }));
}

CUresult cuMemAllocPitch(CUdeviceptr* dptr, size_t* pPitch, size_t WidthInBytes, size_t Height,
                         unsigned /*ElementSizeBytes*/) {
  return with_context(unless_capture_forbids([&](Context& context) {
    if (dptr == nullptr || pPitch == nullptr) return Status::kInvalidValue;
    const auto rows =
        context.system().memory().allocate_rows(context, Call::here("cuMemAllocPitch"), WidthInBytes, Height);
    if (!rows) return rows.error();
    *pPitch = rows->pitch;
    return give(dptr, rows->address);
  }));
}

CUresult cuMemAllocManaged(CUdeviceptr* dptr, size_t bytesize, unsigned flags) {
  return with_context(unless_capture_forbids([&](Context& context) {
    if (dptr == nullptr) return Status::kInvalidValue;
    return give(dptr, context.system().memory().allocate_managed(context, Call::here("cuMemAllocManaged"),
                                                                 bytesize, flags));
  }));
}

CUresult cuMemFree(CUdeviceptr dptr) {
  return with_context(unless_capture_forbids([&](Context& context) {
    return context.system().memory().free_device(Call::here("cuMemFree"), dptr);
  }));
}

CUresult cuMemAllocHost(void** pp, size_t bytesize) {
  return allocate_pinned("cuMemAllocHost", pp, bytesize, 0);
}

CUresult cuMemHostAlloc(void** pp, size_t bytesize, unsigned Flags) {
  return allocate_pinned("cuMemHostAlloc", pp, bytesize, Flags);
}

CUresult cuMemFreeHost(void* p) {
  return with_context(unless_capture_forbids([&](Context& context) {
    return context.system().memory().free_pinned(Call::here("cuMemFreeHost"), number_of(p));
  }));
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* pdptr, void* p, unsigned Flags) {
  return with_context([&](Context& context) {
    return give(pdptr, context.system().memory().device_address_of(number_of(p), Flags));
  });
}

CUresult cuMemHostRegister(void* p, size_t bytesize, unsigned Flags) {
  return with_context([&](Context& context) {
    return context.system().memory().register_host(context, Call::here("cuMemHostRegister"), number_of(p),
                                                   bytesize, Flags);
  });
}

CUresult cuMemHostUnregister(void* p) {
  return with_context([&](Context& context) {
    return context.system().memory().unregister_host(Call::here("cuMemHostUnregister"), number_of(p));
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* pbase, size_t* psize, CUdeviceptr dptr) {
  return with_context([&](Context& context) {
    const auto allocation = context.system().simulator().find_allocation(dptr);
    if (!allocation) return Status::kNotFound;
    if (pbase != nullptr) *pbase = allocation->address;
    if (psize != nullptr) *psize = allocation->size;
    return Status::kSuccess;
  });
}
