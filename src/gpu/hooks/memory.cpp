// Allocations and tensor maps. Reports name the runtime's calls, which most of these stand for.
#include <bit>

#include "api/driver/map_arguments.h"
#include "gpu/hooks/hooks.h"
#include "source/host_stack.h"

using namespace warpsan;
using namespace warpsan::gpu;

namespace {

u64 number_of(const void* pointer) { return reinterpret_cast<u64>(pointer); }

CUresult note_allocation(CUresult result, Object::Kind kind, u64 address, u64 size, const char* call) {
  return after(result, [&](Session& session) {
    session.allocations.add({kind, address, size, call, source::capture_host_stack()}, present_context());
  });
}

// The program comes before the shadow.
template <typename Allocate>
CUresult with_room(const Allocate& allocate) {
  const CUresult result = allocate();
  return result == CUDA_ERROR_OUT_OF_MEMORY && Session::Access()->release_device_memory() ? allocate()
                                                                                          : result;
}

// The driver packs allocations, so without a gap an overrun would land in the next one and pass.
template <typename Address, typename Allocate>
CUresult allocate_with_gap(Object::Kind kind, const Address* address, size_t size, const char* call,
                           const Allocate& allocate) {
  constexpr size_t kGapBytes = 512;
  CUresult result =
      size != 0 && size + kGapBytes > size ? allocate(size + kGapBytes) : CUDA_ERROR_INVALID_VALUE;
  if (result != CUDA_SUCCESS) result = with_room([&] { return allocate(size); });
  if (result != CUDA_SUCCESS || size == 0) return result;
  return note_allocation(result, kind, std::bit_cast<u64>(*address), size, call);
}

// It is noted first, since another thread may be given the address at once.
template <typename Free>
CUresult free_range(u64 address, u64 bytes, const Free& free) {
  const auto freed = Session::Access()->allocations.free(address, bytes, source::capture_host_stack());
  const CUresult result = free();
  if (result == CUDA_SUCCESS) return result;
  for (const auto& [object, owner] : freed) Session::Access()->allocations.add(object, owner);
  return result;
}

std::string bytes_of(const CUtensorMap* map) { return {reinterpret_cast<const char*>(map), sizeof *map}; }

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  return allocate_with_gap(Object::Kind::kDevice, dptr, bytesize, "cudaMalloc",
                           [&](size_t bytes) { return WARPSAN_REAL(cuMemAlloc)(dptr, bytes); });
}

CUresult cuMemAllocPitch(CUdeviceptr* dptr, size_t* pPitch, size_t WidthInBytes, size_t Height,
                         unsigned ElementSizeBytes) {
  const CUresult result = with_room(
      [&] { return WARPSAN_REAL(cuMemAllocPitch)(dptr, pPitch, WidthInBytes, Height, ElementSizeBytes); });
  if (result != CUDA_SUCCESS) return result;
  return note_allocation(result, Object::Kind::kDevice, *dptr, *pPitch * Height, "cudaMallocPitch");
}

CUresult cuMemAllocManaged(CUdeviceptr* dptr, size_t bytesize, unsigned flags) {
  return allocate_with_gap(Object::Kind::kManaged, dptr, bytesize, "cudaMallocManaged",
                           [&](size_t bytes) { return WARPSAN_REAL(cuMemAllocManaged)(dptr, bytes, flags); });
}

// In a capture these two only make a node.
CUresult cuMemAllocAsync(CUdeviceptr* dptr, size_t bytesize, CUstream hStream) {
  const auto allocate = [&](size_t bytes) { return WARPSAN_REAL(cuMemAllocAsync)(dptr, bytes, hStream); };
  if (is_capturing(hStream)) return allocate(bytesize);
  return allocate_with_gap(Object::Kind::kDevice, dptr, bytesize, "cudaMallocAsync", allocate);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* dptr, size_t bytesize, CUmemoryPool pool, CUstream hStream) {
  const auto allocate = [&](size_t bytes) {
    return WARPSAN_REAL(cuMemAllocFromPoolAsync)(dptr, bytes, pool, hStream);
  };
  if (is_capturing(hStream)) return allocate(bytesize);
  return allocate_with_gap(Object::Kind::kDevice, dptr, bytesize, "cudaMallocFromPoolAsync", allocate);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* prop,
                     unsigned long long flags) {
  return with_room([&] { return WARPSAN_REAL(cuMemCreate)(handle, size, prop, flags); });
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  return note_allocation(WARPSAN_REAL(cuMemMap)(ptr, size, offset, handle, flags), Object::Kind::kDevice, ptr,
                         size, "cuMemMap");
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* pdptr, CUipcMemHandle handle, unsigned Flags) {
  const CUresult result = WARPSAN_REAL(cuIpcOpenMemHandle)(pdptr, handle, Flags);
  if (result != CUDA_SUCCESS) return result;
  size_t bytes = 0;
  WARPSAN_REAL(cuMemGetAddressRange)(nullptr, &bytes, *pdptr);
  return note_allocation(result, Object::Kind::kDevice, *pdptr, bytes, "cudaIpcOpenMemHandle");
}

CUresult cuMemHostAlloc(void** pp, size_t bytesize, unsigned Flags) {
  return allocate_with_gap(Object::Kind::kPinned, pp, bytesize, "cudaHostAlloc",
                           [&](size_t bytes) { return WARPSAN_REAL(cuMemHostAlloc)(pp, bytes, Flags); });
}

CUresult cuMemAllocHost(void** pp, size_t bytesize) {
  return allocate_with_gap(Object::Kind::kPinned, pp, bytesize, "cudaMallocHost",
                           [&](size_t bytes) { return WARPSAN_REAL(cuMemAllocHost)(pp, bytes); });
}

CUresult cuMemHostRegister(void* p, size_t bytesize, unsigned Flags) {
  return note_allocation(WARPSAN_REAL(cuMemHostRegister)(p, bytesize, Flags), Object::Kind::kPinned,
                         number_of(p), bytesize, "cudaHostRegister");
}

CUresult cuMemFree(CUdeviceptr dptr) {
  return free_range(dptr, 1, [&] { return WARPSAN_REAL(cuMemFree)(dptr); });
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
  return free_range(dptr, is_capturing(hStream) ? 0 : 1,
                    [&] { return WARPSAN_REAL(cuMemFreeAsync)(dptr, hStream); });
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size) {
  return free_range(ptr, size, [&] { return WARPSAN_REAL(cuMemUnmap)(ptr, size); });
}

CUresult cuIpcCloseMemHandle(CUdeviceptr dptr) {
  return free_range(dptr, 1, [&] { return WARPSAN_REAL(cuIpcCloseMemHandle)(dptr); });
}

CUresult cuMemFreeHost(void* p) {
  return free_range(number_of(p), 1, [&] { return WARPSAN_REAL(cuMemFreeHost)(p); });
}

CUresult cuMemHostUnregister(void* p) {
  return free_range(number_of(p), 1, [&] { return WARPSAN_REAL(cuMemHostUnregister)(p); });
}

WARPSAN_HOOK cuMemAllocAsync_ptsz(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return cuMemAllocAsync(address, bytes, per_thread(stream));
}

WARPSAN_HOOK cuMemAllocFromPoolAsync_ptsz(CUdeviceptr* address, size_t bytes, CUmemoryPool pool,
                                          CUstream stream) {
  return cuMemAllocFromPoolAsync(address, bytes, pool, per_thread(stream));
}

WARPSAN_HOOK cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream) {
  return cuMemFreeAsync(address, per_thread(stream));
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void* globalAddress, const cuuint64_t* globalDim,
                                const cuuint64_t* globalStrides, const cuuint32_t* boxDim,
                                const cuuint32_t* elementStrides, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2Promotion,
                                CUtensorMapFloatOOBfill oobFill) {
  const CUresult result = WARPSAN_REAL(cuTensorMapEncodeTiled)(
      tensorMap, tensorDataType, tensorRank, globalAddress, globalDim, globalStrides, boxDim, elementStrides,
      interleave, swizzle, l2Promotion, oobFill);
  return after(result, [&](Session& session) {
    const auto map = driver::tiled_map({tensorDataType, tensorRank, globalAddress, globalDim, globalStrides,
                                        elementStrides, interleave, swizzle, oobFill},
                                       boxDim);
    if (map) session.allocations.tensor_maps[bytes_of(tensorMap)] = *map;
  });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* tensorMap, CUtensorMapDataType tensorDataType,
                                 cuuint32_t tensorRank, void* globalAddress, const cuuint64_t* globalDim,
                                 const cuuint64_t* globalStrides, const int* pixelBoxLowerCorner,
                                 const int* pixelBoxUpperCorner, cuuint32_t channelsPerPixel,
                                 cuuint32_t pixelsPerColumn, const cuuint32_t* elementStrides,
                                 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion l2Promotion, CUtensorMapFloatOOBfill oobFill) {
  const CUresult result = WARPSAN_REAL(cuTensorMapEncodeIm2col)(
      tensorMap, tensorDataType, tensorRank, globalAddress, globalDim, globalStrides, pixelBoxLowerCorner,
      pixelBoxUpperCorner, channelsPerPixel, pixelsPerColumn, elementStrides, interleave, swizzle,
      l2Promotion, oobFill);
  return after(result, [&](Session& session) {
    const auto map =
        driver::im2col_map({tensorDataType, tensorRank, globalAddress, globalDim, globalStrides,
                            elementStrides, interleave, swizzle, oobFill},
                           pixelBoxLowerCorner, pixelBoxUpperCorner, channelsPerPixel, pixelsPerColumn);
    if (map) session.allocations.tensor_maps[bytes_of(tensorMap)] = *map;
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* tensorMap, void* globalAddress) {
  const std::string before = tensorMap == nullptr ? "" : bytes_of(tensorMap);
  return after(WARPSAN_REAL(cuTensorMapReplaceAddress)(tensorMap, globalAddress), [&](Session& session) {
    auto& maps = session.allocations.tensor_maps;
    if (maps.contains(before))
      (maps[bytes_of(tensorMap)] = maps.at(before)).address = number_of(globalAddress);
  });
}
