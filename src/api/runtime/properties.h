#pragma once

#include <optional>

#include "api/runtime/api.h"

namespace warpsan::cudart {

cudaDeviceProp properties_of(const machine::DeviceModel& device);
// Nothing for an attribute that is not modelled.
std::optional<int> attribute_of(const machine::DeviceModel& device, cudaDeviceAttr attribute);

}  // namespace warpsan::cudart
