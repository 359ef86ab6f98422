// CUDA arrays and mipmaps.
#include "api/runtime/arrays.h"

#include <algorithm>

using namespace warpsan;
using namespace warpsan::runtime;
using cuda::Array;
using machine::TexelFormat;

namespace warpsan::runtime {

StatusOr<TexelFormat> format_of(Context& context, const cudaChannelFormatDesc* description) {
  if (description == nullptr) return refuse(Status::kInvalidValue);
  if (description->f > cudaChannelFormatKindNone) {
    return refuse(
        context.system().report_unsupported("planar, normalised or block-compressed channel format"));
  }
  const std::array bits{description->x, description->y, description->z, description->w};
  const auto channels = static_cast<u8>(std::ranges::count(bits, bits[0]));
  const bool is_float = description->f == cudaChannelFormatKindFloat;
  const bool is_valid = description->f != cudaChannelFormatKindNone && channels != 3 &&
                        (bits[0] == 16 || bits[0] == 32 || (bits[0] == 8 && !is_float)) &&
                        std::all_of(bits.begin() + channels, bits.end(), [](int each) { return each == 0; });
  if (!is_valid) return refuse(Status::kInvalidChannelFormat);
  return TexelFormat{static_cast<TexelFormat::Kind>(description->f), channels, static_cast<u8>(bits[0] / 8)};
}

}  // namespace warpsan::runtime

namespace {

StatusOr<Array> array_of(Context& context, const cudaChannelFormatDesc* description, cudaExtent extent,
                         unsigned flags) {
  constexpr unsigned kKnown =
      cudaArrayLayered | cudaArraySurfaceLoadStore | cudaArrayCubemap | cudaArrayTextureGather;
  if ((flags & ~kKnown) != 0)
    return refuse(context.system().report_unsupported("sparse or deferred CUDA array"));
  const bool is_bad_cube = (flags & cudaArrayCubemap) != 0 &&
                           (extent.width != extent.height || extent.depth == 0 || extent.depth % 6 != 0);
  const bool lacks_height = extent.height == 0 && extent.depth != 0 && (flags & cudaArrayLayered) == 0;
  if (is_bad_cube || lacks_height) return refuse(Status::kInvalidValue);
  return format_of(context, description).map([&](TexelFormat format) {
    return Array{format, {extent.width, extent.height, extent.depth}, flags};
  });
}

cudaError_t allocate_array(const char* name, cudaArray_t* out, const cudaChannelFormatDesc* description,
                           cudaExtent extent, unsigned flags) {
  return with_context([&](Context& context) {
    if (out == nullptr) return Status::kInvalidValue;
    return give_pointer(out, array_of(context, description, extent, flags).and_then([&](const Array& array) {
      return context.system().textures().allocate_array(context, Call::here(name), array);
    }));
  });
}

}  // namespace

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind f) {
  return {x, y, z, w, f};
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* desc, size_t width,
                            size_t height, unsigned flags) {
  return allocate_array("cudaMallocArray", array, desc, {width, height, 0}, flags);
}

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* desc, cudaExtent extent,
                              unsigned flags) {
  return allocate_array("cudaMalloc3DArray", array, desc, extent, flags);
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  return with_context([&](Context& context) {
    return context.system().textures().free_array(Call::here("cudaFreeArray"), number_of(array));
  });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* desc, cudaExtent* extent, unsigned* flags,
                             cudaArray_t array) {
  return with_context([&](Context& context) {
    return status_of(context.system().textures().find_array(number_of(array)).map([&](const Array& found) {
      const auto bits = [&](u32 channel) {
        return channel < found.format.channels ? 8 * found.format.channel_bytes : 0;
      };
      if (desc != nullptr)
        *desc = {bits(0), bits(1), bits(2), bits(3), static_cast<cudaChannelFormatKind>(found.format.kind)};
      if (extent != nullptr) *extent = {found.extent[0], found.extent[1], found.extent[2]};
      if (flags != nullptr) *flags = found.flags;
    }));
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* desc, cudaArray_const_t array) {
  return cudaArrayGetInfo(desc, nullptr, nullptr, const_cast<cudaArray_t>(array));
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* mipmappedArray, const cudaChannelFormatDesc* desc,
                                     cudaExtent extent, unsigned numLevels, unsigned flags) {
  return with_context([&](Context& context) {
    if (mipmappedArray == nullptr) return Status::kInvalidValue;
    const bool halves_depth = (flags & (cudaArrayLayered | cudaArrayCubemap)) == 0;
    return give_pointer(
        mipmappedArray, array_of(context, desc, extent, flags).and_then([&](const Array& finest) {
          return context.system().textures().allocate_mipmap(context, Call::here("cudaMallocMipmappedArray"),
                                                             finest, numLevels, halves_depth);
        }));
  });
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t* levelArray, cudaMipmappedArray_const_t mipmappedArray,
                                       unsigned level) {
  return with_context([&](Context& context) {
    const auto levels = context.system().textures().find_mipmap(number_of(mipmappedArray));
    if (!levels) return levels.error();
    return level < levels->size() ? give_pointer(levelArray, (*levels)[level]) : Status::kInvalidValue;
  });
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmappedArray) {
  return with_context([&](Context& context) {
    return context.system().textures().free_mipmap(Call::here("cudaFreeMipmappedArray"),
                                                   number_of(mipmappedArray));
  });
}
