// From the arguments of the calls that encode a tensor map to the machine's own form.
#pragma once

#include <cuda.h>

#include <algorithm>

#include "machine/async/tensor_map.h"

namespace warpsan::driver {

// Those that all modes have.
struct MapArguments {
  CUtensorMapDataType type;
  u32 rank;
  const void* address;
  const cuuint64_t* sizes;
  const cuuint64_t* strides;
  const cuuint32_t* element_strides;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapFloatOOBfill fill;
};

inline Result<machine::TensorMap> map_without_box(const MapArguments& given) {
  using machine::TensorMap;
  using enum TensorMap::Type;
  // By the driver's numbers, which are not those of PTX.
  constexpr std::array kTensorTypes{kU8,  kU16,  kU32,    kS32,  kU64,     kS64, kF16,      kF32,
                                    kF64, kBf16, kF32Ftz, kTf32, kTf32Ftz, kB4,  kPaddedB4, kPaddedB6};
  // The swizzles after this one are the same with other atoms. Older headers do not name them.
  constexpr u32 kWidest = CU_TENSOR_MAP_SWIZZLE_128B;
  const u32 swizzle = std::min<u32>(given.swizzle, kWidest);
  const u32 atom = given.swizzle - swizzle;

  const bool has_arrays =
      given.sizes != nullptr && given.strides != nullptr && given.element_strides != nullptr;
  const bool has_known_modes = static_cast<u32>(given.type) < kTensorTypes.size() &&
                               given.interleave <= CU_TENSOR_MAP_INTERLEAVE_32B &&
                               atom <= static_cast<u32>(TensorMap::Atom::k64) &&
                               given.fill <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA;
  if (!has_arrays || !has_known_modes || given.rank == 0 || given.rank > TensorMap::kMaxRank)
    return invalid("an argument is null or out of range");

  TensorMap map{.address = reinterpret_cast<u64>(given.address),
                .rank = given.rank,
                .type = kTensorTypes[given.type],
                .interleave = static_cast<TensorMap::Interleave>(given.interleave),
                .swizzle = static_cast<TensorMap::Swizzle>(swizzle),
                .atom = static_cast<TensorMap::Atom>(atom),
                .fills_with_nan = given.fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE};
  std::copy_n(given.sizes, map.rank, map.sizes.begin());
  std::copy_n(given.strides, map.rank - 1, map.strides.begin());
  std::copy_n(given.element_strides, map.rank, map.element_strides.begin());
  return map;
}

inline Result<machine::TensorMap> tiled_map(const MapArguments& given, const cuuint32_t* box) {
  Result<machine::TensorMap> map = map_without_box(given);
  if (!map) return map;
  if (box == nullptr) return invalid("there is no box");
  std::copy_n(box, map->rank, map->box.begin());
  return map->check().map([&] { return *map; });
}

// The corners are given from the width on, although the driver's manual has it last.
inline Result<machine::TensorMap> im2col_map(const MapArguments& given, const int* lower_corner,
                                             const int* upper_corner, u32 channels, u32 pixels) {
  Result<machine::TensorMap> map = map_without_box(given);
  if (!map) return map;
  if (lower_corner == nullptr || upper_corner == nullptr) return invalid("there is no box");
  map->is_im2col = true;
  map->box[0] = channels;
  map->box[1] = pixels;
  for (u32 i = 0; i + 2 < map->rank; ++i) map->corners[i] = {lower_corner[i], upper_corner[i]};
  return map->check().map([&] { return *map; });
}

}  // namespace warpsan::driver
