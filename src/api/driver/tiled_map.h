// From the arguments of `cuTensorMapEncodeTiled` to the machine's own form.
#pragma once

#include <cuda.h>

#include <algorithm>

#include "machine/async/tensor_map.h"

namespace warpsan::driver {

inline std::optional<machine::TensorMap> tiled_map(CUtensorMapDataType type, u32 rank, const void* address,
                                                   const cuuint64_t* sizes, const cuuint64_t* strides,
                                                   const cuuint32_t* box, const cuuint32_t* element_strides,
                                                   CUtensorMapInterleave interleave,
                                                   CUtensorMapSwizzle swizzle, CUtensorMapFloatOOBfill fill) {
  using machine::TensorMap;
  // By the driver's numbers, which are not those of PTX. The packed types after these need Blackwell.
  constexpr std::array kTensorTypes{
      TensorMap::Type::kU8,     TensorMap::Type::kU16,  TensorMap::Type::kU32,    TensorMap::Type::kS32,
      TensorMap::Type::kU64,    TensorMap::Type::kS64,  TensorMap::Type::kF16,    TensorMap::Type::kF32,
      TensorMap::Type::kF64,    TensorMap::Type::kBf16, TensorMap::Type::kF32Ftz, TensorMap::Type::kTf32,
      TensorMap::Type::kTf32Ftz};

  const bool has_arrays =
      sizes != nullptr && strides != nullptr && box != nullptr && element_strides != nullptr;
  const bool has_known_modes = type < kTensorTypes.size() && interleave <= CU_TENSOR_MAP_INTERLEAVE_32B &&
                               swizzle <= CU_TENSOR_MAP_SWIZZLE_128B &&
                               fill <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA;
  if (!has_arrays || !has_known_modes || rank == 0 || rank > TensorMap::kMaxRank) return std::nullopt;

  TensorMap map{.address = reinterpret_cast<u64>(address),
                .rank = rank,
                .type = kTensorTypes[type],
                .interleave = static_cast<TensorMap::Interleave>(interleave),
                .swizzle = static_cast<TensorMap::Swizzle>(swizzle),
                .fills_with_nan = fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE};
  std::copy_n(sizes, rank, map.sizes.begin());
  std::copy_n(strides, rank - 1, map.strides.begin());
  std::copy_n(box, rank, map.box.begin());
  std::copy_n(element_strides, rank, map.element_strides.begin());
  return map.check() ? std::optional(map) : std::nullopt;
}

}  // namespace warpsan::driver
