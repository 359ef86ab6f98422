// Copies to and from CUDA arrays, with widths and offsets in bytes.
#include "api/common/default_stream.h"
#include "api/runtime/copies.h"

using namespace warpsan;
using namespace warpsan::runtime;
using cuda::Rows;

namespace {

// Ordinary memory, or else a place in an array.
struct Side {
  Rows rows;
  cudaArray_const_t array = nullptr;
  size_t byte = 0;
  size_t row = 0;
};

Side in_memory(const void* pointer, size_t pitch) { return {{number_of(pointer), pitch}}; }
Side in_array(cudaArray_const_t array, size_t byte, size_t row) { return {{}, array, byte, row}; }

// With no height, the bytes run on from one row to the next.
StatusOr<Rows> rows_of(Context& context, const Side& side, size_t width, std::optional<size_t> height) {
  if (side.array == nullptr) return side.rows;
  return context.system()
      .textures()
      .find_array(number_of(side.array))
      .and_then([&](const cuda::Array& array) -> StatusOr<Rows> {
        const bool fits = side.byte + (height ? width : 0) <= array.picture.pitch &&
                          side.row + height.value_or(1) <= array.picture.size[1];
        if (!fits) return refuse(Status::kInvalidValue);
        const Rows rows = array.rows(side.byte, side.row, 0);
        return height ? rows : Rows{rows.address, width};
      });
}

cudaError_t copy_sides(const char* name, const Side& to, const Side& from, size_t width,
                       std::optional<size_t> height, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_in(handle_of(stream), name, [&](Context& context) -> StatusOr<cuda::Copy> {
    const StatusOr<Rows> target = rows_of(context, to, width, height);
    const StatusOr<Rows> source = rows_of(context, from, width, height);
    if (!target || !source) return refuse(target ? source.error() : target.error());
    return copy_between(*target, *source, {width, height.value_or(1)}, kind);
  });
}

}  // namespace

cudaError_t cudaMemcpy2DToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void* src,
                                size_t spitch, size_t width, size_t height, cudaMemcpyKind kind) {
  return copy_sides("cudaMemcpy2DToArray", in_array(dst, wOffset, hOffset), in_memory(src, spitch), width,
                    height, kind, nullptr);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t dst, size_t wOffset, size_t hOffset, const void* src,
                                     size_t spitch, size_t width, size_t height, cudaMemcpyKind kind,
                                     cudaStream_t stream) {
  return copy_sides("cudaMemcpy2DToArrayAsync", in_array(dst, wOffset, hOffset), in_memory(src, spitch),
                    width, height, kind, stream);
}

cudaError_t cudaMemcpy2DFromArray(void* dst, size_t dpitch, cudaArray_const_t src, size_t wOffset,
                                  size_t hOffset, size_t width, size_t height, cudaMemcpyKind kind) {
  return copy_sides("cudaMemcpy2DFromArray", in_memory(dst, dpitch), in_array(src, wOffset, hOffset), width,
                    height, kind, nullptr);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void* dst, size_t dpitch, cudaArray_const_t src, size_t wOffset,
                                       size_t hOffset, size_t width, size_t height, cudaMemcpyKind kind,
                                       cudaStream_t stream) {
  return copy_sides("cudaMemcpy2DFromArrayAsync", in_memory(dst, dpitch), in_array(src, wOffset, hOffset),
                    width, height, kind, stream);
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                     cudaArray_const_t src, size_t wOffsetSrc, size_t hOffsetSrc,
                                     size_t width, size_t height, cudaMemcpyKind kind) {
  return copy_sides("cudaMemcpy2DArrayToArray", in_array(dst, wOffsetDst, hOffsetDst),
                    in_array(src, wOffsetSrc, hOffsetSrc), width, height, kind, nullptr);
}

cudaError_t cudaMemcpyToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void* src, size_t count,
                              cudaMemcpyKind kind) {
  return copy_sides("cudaMemcpyToArray", in_array(dst, wOffset, hOffset), in_memory(src, count), count, {},
                    kind, nullptr);
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t dst, size_t wOffset, size_t hOffset, const void* src,
                                   size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_sides("cudaMemcpyToArrayAsync", in_array(dst, wOffset, hOffset), in_memory(src, count), count,
                    {}, kind, stream);
}

cudaError_t cudaMemcpyFromArray(void* dst, cudaArray_const_t src, size_t wOffset, size_t hOffset,
                                size_t count, cudaMemcpyKind kind) {
  return copy_sides("cudaMemcpyFromArray", in_memory(dst, count), in_array(src, wOffset, hOffset), count, {},
                    kind, nullptr);
}

cudaError_t cudaMemcpyFromArrayAsync(void* dst, cudaArray_const_t src, size_t wOffset, size_t hOffset,
                                     size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_sides("cudaMemcpyFromArrayAsync", in_memory(dst, count), in_array(src, wOffset, hOffset), count,
                    {}, kind, stream);
}
