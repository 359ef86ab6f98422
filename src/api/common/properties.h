#pragma once

#include "api/common/arguments.h"

namespace warpsan::api {

cudaDeviceProp properties_of(const machine::DeviceModel& device);
// Both APIs give an attribute the same number. Reports one that is not modelled.
StatusOr<int> read_attribute(Device& device, int number);

}  // namespace warpsan::api
