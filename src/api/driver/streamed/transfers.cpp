// Copies, memsets, and allocation in stream order.
#include "api/common/default_stream.h"
#include "api/driver/api.h"

using namespace warpsan;
using namespace warpsan::driver;
using cuda::Copy;

namespace {

Copy host_to_device(CUdeviceptr to, const void* from, size_t size) {
  Copy copy = Copy::of_bytes(to, number_of(from), size);
  copy.to_device = copy.from_host = true;
  return copy;
}

Copy device_to_host(void* to, CUdeviceptr from, size_t size) {
  Copy copy = Copy::of_bytes(number_of(to), from, size);
  copy.from_device = copy.to_host = true;
  return copy;
}

Copy device_to_device(CUdeviceptr to, CUdeviceptr from, size_t size) {
  Copy copy = Copy::of_bytes(to, from, size);
  copy.to_device = copy.from_device = true;
  return copy;
}

StatusOr<Copy> copy_of_rows(System& system, const CUDA_MEMCPY2D* copy) {
  if (copy == nullptr) return refuse(Status::kInvalidValue);
  if (copy->srcMemoryType == CU_MEMORYTYPE_ARRAY || copy->dstMemoryType == CU_MEMORYTYPE_ARRAY)
    return refuse(system.report_unsupported("CUDA array in the driver API"));
  const u64 from = copy->srcMemoryType == CU_MEMORYTYPE_HOST ? number_of(copy->srcHost) : copy->srcDevice;
  const u64 to = copy->dstMemoryType == CU_MEMORYTYPE_HOST ? number_of(copy->dstHost) : copy->dstDevice;
  return Copy{.to = {to + copy->dstY * copy->dstPitch + copy->dstXInBytes, copy->dstPitch},
              .from = {from + copy->srcY * copy->srcPitch + copy->srcXInBytes, copy->srcPitch},
              .extent = {copy->WidthInBytes, copy->Height},
              .to_host = copy->dstMemoryType == CU_MEMORYTYPE_HOST,
              .from_host = copy->srcMemoryType == CU_MEMORYTYPE_HOST};
}

CUresult copy_bytes(const char* name, const Copy& copy, CUstream stream = nullptr) {
  return with_context_and_stream(handle_of(stream), [&](const Stream& found) {
    return cuda::issue_copy(found, Call::here(name), copy, mode_of(name));
  });
}

CUresult copy_rows(const char* name, const CUDA_MEMCPY2D* copy, CUstream stream = nullptr) {
  return with_context_and_stream(handle_of(stream), [&](const Stream& found) {
    return cuda::issue_copy(found, Call::here(name), copy_of_rows(found.system(), copy), mode_of(name));
  });
}

template <typename Word>
CUresult fill_words(const char* name, CUdeviceptr to, Word value, size_t count, CUstream stream = nullptr) {
  return with_context_and_stream(handle_of(stream), [&](const Stream& found) {
    return cuda::issue_fill(found, Call::here(name), {{to}, {count * sizeof value}, {value, sizeof value}},
                            mode_of(name));
  });
}

}  // namespace

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
  return copy_bytes("cuMemcpy", Copy::of_bytes(dst, src, ByteCount));
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
  return copy_bytes("cuMemcpyAsync", Copy::of_bytes(dst, src, ByteCount), hStream);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount) {
  return copy_bytes("cuMemcpyHtoD", host_to_device(dstDevice, srcHost, ByteCount));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount, CUstream hStream) {
  return copy_bytes("cuMemcpyHtoDAsync", host_to_device(dstDevice, srcHost, ByteCount), hStream);
}

CUresult cuMemcpyDtoH(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
  return copy_bytes("cuMemcpyDtoH", device_to_host(dstHost, srcDevice, ByteCount));
}

CUresult cuMemcpyDtoHAsync(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  return copy_bytes("cuMemcpyDtoHAsync", device_to_host(dstHost, srcDevice, ByteCount), hStream);
}

CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount) {
  return copy_bytes("cuMemcpyDtoD", device_to_device(dstDevice, srcDevice, ByteCount));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  return copy_bytes("cuMemcpyDtoDAsync", device_to_device(dstDevice, srcDevice, ByteCount), hStream);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* pCopy) { return copy_rows("cuMemcpy2D", pCopy); }

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* pCopy, CUstream hStream) {
  return copy_rows("cuMemcpy2DAsync", pCopy, hStream);
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N) {
  return fill_words("cuMemsetD8", dstDevice, uc, N);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
  return fill_words("cuMemsetD8Async", dstDevice, uc, N, hStream);
}

CUresult cuMemsetD16(CUdeviceptr dstDevice, unsigned short us, size_t N) {
  return fill_words("cuMemsetD16", dstDevice, us, N);
}

CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream) {
  return fill_words("cuMemsetD16Async", dstDevice, us, N, hStream);
}

CUresult cuMemsetD32(CUdeviceptr dstDevice, unsigned ui, size_t N) {
  return fill_words("cuMemsetD32", dstDevice, ui, N);
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream) {
  return fill_words("cuMemsetD32Async", dstDevice, ui, N, hStream);
}

CUresult cuMemAllocAsync(CUdeviceptr* dptr, size_t bytesize, CUstream hStream) {
  return with_stream(handle_of(hStream), [&](const Stream& stream) {
    if (dptr == nullptr) return Status::kInvalidValue;
    return give(dptr, cuda::allocate_in_stream(stream, Call::here("cuMemAllocAsync"), bytesize));
  });
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
  return with_stream(handle_of(hStream), [&](const Stream& stream) {
    return cuda::issue(stream, cuda::free_command(Call::here("cuMemFreeAsync"), dptr));
  });
}
