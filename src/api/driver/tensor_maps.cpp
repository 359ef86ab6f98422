// Tensor maps. Where NVIDIA's driver is stricter or laxer than its manual, this follows the driver.
#include "api/driver/api.h"
#include "api/driver/map_arguments.h"

using namespace warpsan;
using namespace warpsan::driver;
using machine::TensorMap;

namespace {

constexpr u64 kTensorAddressLimit = u64{1} << 57;

std::span<u8, TensorMap::kBytes> bytes_of(CUtensorMap* map) {
  return std::span<u8, TensorMap::kBytes>(reinterpret_cast<u8*>(map), TensorMap::kBytes);
}

// The driver's own estimate, which takes no account of swizzles or interleaves.
bool fits_a_multiprocessor(const TensorMap& map, const machine::DeviceModel& device) {
  u64 bits = map.element_bits();
  for (u32 i = 0; i < map.rank; ++i) bits *= map.box[i] / (map.is_im2col ? 1 : map.element_strides[i]);
  return bits / 8 <= device.shared_bytes_per_multiprocessor;
}

bool has_tensor_maps(const machine::DeviceModel& device) { return device.architecture >= 90; }

bool suits(const TensorMap& map, const machine::DeviceModel& device) {
  const bool needs_blackwell = map.is_packed() || map.atom != TensorMap::Atom::k16;
  return map.address < kTensorAddressLimit && fits_a_multiprocessor(map, device) &&
         (!needs_blackwell || device.architecture >= 100);
}

CUresult encode_map(CUtensorMap* target, const Result<TensorMap>& map, CUtensorMapL2promotion promotion) {
  return with_context([&](Context& context) {
    const machine::DeviceModel& device = context.device().model();
    if (!has_tensor_maps(device)) return Status::kNotSupported;
    if (!map && map.error().kind == Error::Kind::kUnsupported)
      return context.system().report_unsupported(map.error().message);
    if (target == nullptr || !map || promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B || !suits(*map, device))
      return Status::kInvalidValue;
    map->encode(bytes_of(target));
    return Status::kSuccess;
  });
}

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void* globalAddress, const cuuint64_t* globalDim,
                                const cuuint64_t* globalStrides, const cuuint32_t* boxDim,
                                const cuuint32_t* elementStrides, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2Promotion,
                                CUtensorMapFloatOOBfill oobFill) {
  return encode_map(tensorMap,
                    tiled_map({tensorDataType, tensorRank, globalAddress, globalDim, globalStrides,
                               elementStrides, interleave, swizzle, oobFill},
                              boxDim),
                    l2Promotion);
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* tensorMap, CUtensorMapDataType tensorDataType,
                                 cuuint32_t tensorRank, void* globalAddress, const cuuint64_t* globalDim,
                                 const cuuint64_t* globalStrides, const int* pixelBoxLowerCorner,
                                 const int* pixelBoxUpperCorner, cuuint32_t channelsPerPixel,
                                 cuuint32_t pixelsPerColumn, const cuuint32_t* elementStrides,
                                 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion l2Promotion, CUtensorMapFloatOOBfill oobFill) {
  return encode_map(tensorMap,
                    im2col_map({tensorDataType, tensorRank, globalAddress, globalDim, globalStrides,
                                elementStrides, interleave, swizzle, oobFill},
                               pixelBoxLowerCorner, pixelBoxUpperCorner, channelsPerPixel, pixelsPerColumn),
                    l2Promotion);
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* tensorMap, void* globalAddress) {
  return with_context([&](Context& context) {
    if (!has_tensor_maps(context.device().model())) return Status::kNotSupported;
    const u64 address = number_of(globalAddress);
    if (tensorMap == nullptr || address == 0 || address % 16 != 0 || address >= kTensorAddressLimit)
      return Status::kInvalidValue;
    const bool is_replaced =
        machine::replace_field(bytes_of(tensorMap), machine::TensorField::kGlobalAddress, 0, address)
            .has_value();
    return is_replaced ? Status::kSuccess : Status::kInvalidValue;
  });
}
