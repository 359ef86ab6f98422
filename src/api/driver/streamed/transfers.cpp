// Copies, memsets, and allocation in stream order.
#include "api/driver/api.h"
#include "api/runtime/streamed/default_stream.h"

using namespace warpsan;
using namespace warpsan::driver;

namespace {

template <typename Word>
cuda::Fill words(CUdeviceptr to, Word value, size_t count) {
  return {{to}, {count * sizeof value}, {value, sizeof value}};
}

StatusOr<cuda::Copy> copy_of_rows(Context& context, const CUDA_MEMCPY2D* copy) {
  if (copy == nullptr) return cuda::refuse(Status::kInvalidValue);
  if (copy->srcMemoryType == CU_MEMORYTYPE_ARRAY || copy->dstMemoryType == CU_MEMORYTYPE_ARRAY) {
    return cuda::refuse(context.report_unsupported("CUDA array in the driver API"));
  }
  const u64 from = copy->srcMemoryType == CU_MEMORYTYPE_HOST ? number_of(copy->srcHost) : copy->srcDevice;
  const u64 to = copy->dstMemoryType == CU_MEMORYTYPE_HOST ? number_of(copy->dstHost) : copy->dstDevice;
  return copy_between({to + copy->dstY * copy->dstPitch + copy->dstXInBytes, copy->dstPitch},
                      {from + copy->srcY * copy->srcPitch + copy->srcXInBytes, copy->srcPitch},
                      {copy->WidthInBytes, copy->Height}, cudaMemcpyDefault);
}

}  // namespace

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
  return WARPSAN_SERVE(cudaMemcpy(pointer_of(dst), pointer_of(src), ByteCount, cudaMemcpyDefault));
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
  return WARPSAN_SERVE(
      cudaMemcpyAsync(pointer_of(dst), pointer_of(src), ByteCount, cudaMemcpyDefault, hStream));
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount) {
  return WARPSAN_SERVE(cudaMemcpy(pointer_of(dstDevice), srcHost, ByteCount, cudaMemcpyHostToDevice));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount, CUstream hStream) {
  return WARPSAN_SERVE(
      cudaMemcpyAsync(pointer_of(dstDevice), srcHost, ByteCount, cudaMemcpyHostToDevice, hStream));
}

CUresult cuMemcpyDtoH(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
  return WARPSAN_SERVE(cudaMemcpy(dstHost, pointer_of(srcDevice), ByteCount, cudaMemcpyDeviceToHost));
}

CUresult cuMemcpyDtoHAsync(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  return WARPSAN_SERVE(
      cudaMemcpyAsync(dstHost, pointer_of(srcDevice), ByteCount, cudaMemcpyDeviceToHost, hStream));
}

CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount) {
  return WARPSAN_SERVE(
      cudaMemcpy(pointer_of(dstDevice), pointer_of(srcDevice), ByteCount, cudaMemcpyDeviceToDevice));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  return WARPSAN_SERVE(cudaMemcpyAsync(pointer_of(dstDevice), pointer_of(srcDevice), ByteCount,
                                       cudaMemcpyDeviceToDevice, hStream));
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* pCopy) {
  return WARPSAN_SERVE(
      issue_copy("cuMemcpy2D", kNullStream, [&](Context& context) { return copy_of_rows(context, pCopy); }));
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* pCopy, CUstream hStream) {
  return WARPSAN_SERVE(issue_copy("cuMemcpy2DAsync", handle_of(hStream),
                                  [&](Context& context) { return copy_of_rows(context, pCopy); }));
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N) {
  return WARPSAN_SERVE(issue_fill("cuMemsetD8", kNullStream, words(dstDevice, uc, N)));
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
  return WARPSAN_SERVE(issue_fill("cuMemsetD8Async", handle_of(hStream), words(dstDevice, uc, N)));
}

CUresult cuMemsetD16(CUdeviceptr dstDevice, unsigned short us, size_t N) {
  return WARPSAN_SERVE(issue_fill("cuMemsetD16", kNullStream, words(dstDevice, us, N)));
}

CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream) {
  return WARPSAN_SERVE(issue_fill("cuMemsetD16Async", handle_of(hStream), words(dstDevice, us, N)));
}

CUresult cuMemsetD32(CUdeviceptr dstDevice, unsigned ui, size_t N) {
  return WARPSAN_SERVE(issue_fill("cuMemsetD32", kNullStream, words(dstDevice, ui, N)));
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream) {
  return WARPSAN_SERVE(issue_fill("cuMemsetD32Async", handle_of(hStream), words(dstDevice, ui, N)));
}

CUresult cuMemAllocAsync(CUdeviceptr* dptr, size_t bytesize, CUstream hStream) {
  return WARPSAN_SERVE(cudaMallocAsync(pointer_of(dptr), bytesize, hStream));
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
  return WARPSAN_SERVE(cudaFreeAsync(pointer_of(dptr), hStream));
}
