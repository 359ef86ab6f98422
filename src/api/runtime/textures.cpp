// Texture and surface objects. Runtime 12's resource description is shorter, so only the common part is read.
#include <bit>

#include "api/runtime/arrays.h"

using namespace warpsan;
using namespace warpsan::runtime;
using machine::TexelFormat;
using machine::Texture;

namespace {

StatusOr<Texture> over_arrays(Context& context, const std::vector<u64>& handles) {
  Texture texture;
  for (const u64 handle : handles) {
    const auto array = context.system().textures().find_array(handle);
    if (!array) return refuse(array.error());
    texture.format = array->format;
    texture.levels.push_back(array->picture);
  }
  return texture;
}

StatusOr<Texture> over_memory(Context& context, const cudaResourceDesc& resource) {
  constexpr u64 kPitchAlignment = 32;
  const bool is_buffer = resource.resType == cudaResourceTypeLinear;
  const auto& rows = resource.res.pitch2D;  // a buffer starts with the same two fields
  const StatusOr<TexelFormat> format = format_of(context, &rows.desc);
  if (!format) return refuse(format.error());
  machine::Picture picture{.address = number_of(rows.devPtr), .pitch = is_buffer ? 0 : rows.pitchInBytes};
  picture.size[0] = is_buffer ? resource.res.linear.sizeInBytes / format->bytes() : rows.width;
  picture.size[1] = is_buffer ? 1 : rows.height;
  const bool is_aligned = picture.address % format->bytes() == 0 && picture.pitch % kPitchAlignment == 0;
  if (picture.address == 0 || !is_aligned || picture.size[0] == 0 || picture.size[1] == 0) {
    return refuse(Status::kInvalidValue);
  }
  return Texture{.format = *format, .levels = {picture}, .is_buffer = is_buffer};
}

StatusOr<Texture> over_resource(Context& context, const cudaResourceDesc& resource) {
  switch (resource.resType) {
    case cudaResourceTypeArray:
      return over_arrays(context, {number_of(resource.res.array.array)});
    case cudaResourceTypeMipmappedArray:
      return context.system()
          .textures()
          .find_mipmap(number_of(resource.res.mipmap.mipmap))
          .and_then([&](const auto& arrays) { return over_arrays(context, arrays); });
    case cudaResourceTypeLinear:
    case cudaResourceTypePitch2D:
      return over_memory(context, resource);
  }
  return refuse(Status::kInvalidValue);
}

Status set_sampling(Texture& texture, const cudaTextureDesc& description) {
  for (u32 axis = 0; axis < 3; ++axis)
    texture.edges[axis] = static_cast<Texture::Edge>(description.addressMode[axis] & 3);
  for (u32 channel = 0; channel < 4; ++channel)
    texture.border[channel] = std::bit_cast<u32>(description.borderColor[channel]);
  texture.has_unit_coordinates = description.normalizedCoords != 0;
  texture.gives_unit_values = description.readMode == cudaReadModeNormalizedFloat;
  texture.blends_texels = description.filterMode == cudaFilterModeLinear;
  texture.blends_levels = description.mipmapFilterMode == cudaFilterModeLinear;
  texture.level_bias = description.mipmapLevelBias;
  texture.lowest_level = description.minMipmapLevelClamp;
  texture.highest_level = description.maxMipmapLevelClamp;
  const bool can_scale = texture.format.kind != TexelFormat::Kind::kFloat && texture.format.channel_bytes < 4;
  if (texture.gives_unit_values && !can_scale) return Status::kInvalidNormSetting;
  return texture.blends_texels && !texture.gives_floats() ? Status::kInvalidFilterSetting : Status::kSuccess;
}

}  // namespace

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* pTexObject, const cudaResourceDesc* pResDesc,
                                    const cudaTextureDesc* pTexDesc,
                                    const cudaResourceViewDesc* pResViewDesc) {
  return with_context([&](Context& context) {
    if (pTexObject == nullptr || pResDesc == nullptr || pTexDesc == nullptr) return Status::kInvalidValue;
    if (pResViewDesc != nullptr || pTexDesc->sRGB != 0 || pTexDesc->seamlessCubemap != 0) {
      return context.system().report_unsupported("texture with a resource view, sRGB or seamless faces");
    }
    StatusOr<Texture> texture = over_resource(context, *pResDesc);
    const Status status = texture ? set_sampling(*texture, *pTexDesc) : texture.error();
    return status == Status::kSuccess
               ? give(pTexObject, context.system().textures().create_object(context, *texture))
               : status;
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texObject) {
  return with_context(
      [&](Context& context) { return context.system().textures().destroy_object(texObject); });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* pSurfObject, const cudaResourceDesc* pResDesc) {
  return with_context([&](Context& context) {
    if (pResDesc == nullptr || pResDesc->resType != cudaResourceTypeArray) return Status::kInvalidValue;
    const auto array = context.system().textures().find_array(number_of(pResDesc->res.array.array));
    if (array && (array->flags & cudaArraySurfaceLoadStore) == 0) {
      std::ignore = context.system().report_unsupported(
          "surface over an array without `cudaArraySurfaceLoadStore`", {"allocate the array with that flag"});
    }
    const StatusOr<Texture> surface = over_resource(context, *pResDesc);
    return surface ? give(pSurfObject, context.system().textures().create_object(context, *surface))
                   : surface.error();
  });
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surfObject) {
  return cudaDestroyTextureObject(surfObject);
}
