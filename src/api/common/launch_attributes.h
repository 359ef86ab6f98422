// The attributes of a launch, which have the same layout in both APIs.
#pragma once

#include <span>

#include "api/common/arguments.h"

namespace warpsan::api {

using LaunchAttributes = std::span<const cudaLaunchAttribute>;

// Attributes that say nothing of the shape are passed over.
module::LaunchShape with_attributes(module::LaunchShape shape, LaunchAttributes attributes);
// Reports an attribute that warpsan cannot honour, and then launches nothing.
Status launch_with(const Stream& stream, cuda::KernelLaunch launch, LaunchAttributes attributes);

}  // namespace warpsan::api
