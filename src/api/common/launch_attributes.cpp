#include "api/common/launch_attributes.h"

#include <fmt/core.h>

namespace warpsan::api {
namespace {

// Whether an attribute can be honoured, or changes nothing but speed.
bool is_supported(const cudaLaunchAttribute& attribute) {
  switch (attribute.id) {
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeCooperative:
    case cudaLaunchAttributeClusterDimension:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
    // It allows a launch to start early, and never requires it.
    case cudaLaunchAttributeProgrammaticStreamSerialization:
      return true;
    default:
      return false;
  }
}

}  // namespace

module::LaunchShape with_attributes(module::LaunchShape shape, LaunchAttributes attributes) {
  for (const cudaLaunchAttribute& attribute : attributes) {
    if (attribute.id == cudaLaunchAttributeCooperative) shape.cooperative = attribute.val.cooperative != 0;
    if (attribute.id != cudaLaunchAttributeClusterDimension) continue;
    const auto& size = attribute.val.clusterDim;
    shape.cluster = {size.x, size.y, size.z};
  }
  return shape;
}

Status launch_with(const Stream& stream, cuda::KernelLaunch launch, LaunchAttributes attributes) {
  for (const cudaLaunchAttribute& attribute : attributes) {
    if (!is_supported(attribute))
      return stream.system().report_unsupported(
          fmt::format("launch attribute {}", static_cast<int>(attribute.id)));
  }
  launch.shape = with_attributes(launch.shape, attributes);
  return cuda::launch_kernel(stream, launch);
}

}  // namespace warpsan::api
