// Tiled tensor maps. Where NVIDIA's driver is stricter or laxer than its manual, this follows the driver.
#include "api/driver/api.h"
#include "api/driver/tiled_map.h"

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
  u64 bytes = map.element_bytes();
  for (u32 i = 0; i < map.rank; ++i) bytes *= map.box[i] / map.element_strides[i];
  return bytes <= device.shared_bytes_per_multiprocessor;
}

bool has_tensor_maps(const machine::DeviceModel& device) { return device.architecture >= 90; }

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void* globalAddress, const cuuint64_t* globalDim,
                                const cuuint64_t* globalStrides, const cuuint32_t* boxDim,
                                const cuuint32_t* elementStrides, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2Promotion,
                                CUtensorMapFloatOOBfill oobFill) {
  return with_context([&](Context& context) {
    const machine::DeviceModel& device = context.device().model();
    if (!has_tensor_maps(device)) return Status::kNotSupported;
    const std::optional<TensorMap> map =
        tiled_map(tensorDataType, tensorRank, globalAddress, globalDim, globalStrides, boxDim, elementStrides,
                  interleave, swizzle, oobFill);
    if (tensorMap == nullptr || !map || l2Promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B)
      return Status::kInvalidValue;
    if (map->address >= kTensorAddressLimit || !fits_a_multiprocessor(*map, device))
      return Status::kInvalidValue;
    map->encode(bytes_of(tensorMap));
    return Status::kSuccess;
  });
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
