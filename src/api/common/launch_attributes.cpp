#include "api/common/launch_attributes.h"

#include <fmt/core.h>

#include <any>
#include <optional>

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
    case cudaLaunchAttributeProgrammaticStreamSerialization:
    case cudaLaunchAttributeProgrammaticEvent:
    case cudaLaunchAttributeLaunchCompletionEvent:
      return true;
    default:
      return false;
  }
}

// The launch's own, or else its stream's.
std::optional<cudaLaunchAttributeValue> value_of(cudaLaunchAttributeID id, const Stream& stream,
                                                 LaunchAttributes attributes) {
  const auto own = std::ranges::find(attributes, id, &cudaLaunchAttribute::id);
  if (own != attributes.end()) return own->val;
  const auto& inherited = stream.context->hints().stream_attributes;
  const auto entry = inherited.find({stream.serial, id});
  if (entry == inherited.end()) return std::nullopt;
  return std::any_cast<cudaLaunchAttributeValue>(entry->second);
}

// By default the two logical domains are mapped to 0 and 1.
u32 memory_domain_of(const Stream& stream, LaunchAttributes attributes) {
  const auto domain = value_of(cudaLaunchAttributeMemSyncDomain, stream, attributes);
  const bool is_remote = domain && domain->memSyncDomain == cudaLaunchMemSyncDomainRemote;
  const auto map = value_of(cudaLaunchAttributeMemSyncDomainMap, stream, attributes);
  if (!map) return is_remote ? 1 : 0;
  return is_remote ? map->memSyncDomainMap.remote : map->memSyncDomainMap.default_;
}

StatusOr<cuda::LaunchOrder> order_of(const Stream& stream, LaunchAttributes attributes) {
  using cuda::Edge;
  // An older device has one memory domain, and starts a dependent launch only when its primary has ended.
  constexpr u32 kHopper = 90;
  const bool is_hopper = stream.context->device().model().architecture >= kHopper;
  cuda::LaunchOrder order{.has_other_memory_domain = is_hopper && memory_domain_of(stream, attributes) != 0};
  for (const cudaLaunchAttribute& attribute : attributes) {
    if (attribute.id == cudaLaunchAttributeProgrammaticStreamSerialization) {
      order.overlaps_previous = is_hopper && attribute.val.programmaticStreamSerializationAllowed != 0;
    } else if (attribute.id == cudaLaunchAttributeProgrammaticEvent) {
      const auto& record = attribute.val.programmaticEvent;
      if (record.flags != cudaEventRecordDefault) return refuse(Status::kInvalidValue);
      const Edge edge = record.triggerAtBlockStart != 0 ? Edge::kProgrammaticAtStart : Edge::kProgrammatic;
      order.events.emplace_back(number_of(record.event), is_hopper ? edge : Edge::kOrdinary);
    } else if (attribute.id == cudaLaunchAttributeLaunchCompletionEvent) {
      const auto& record = attribute.val.launchCompletionEvent;
      if (record.flags != cudaEventRecordDefault) return refuse(Status::kInvalidValue);
      order.events.emplace_back(number_of(record.event), Edge::kLaunchCompletion);
    }
  }
  return order;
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
  const StatusOr<cuda::LaunchOrder> order = order_of(stream, attributes);
  return order ? cuda::launch_kernel(stream, launch, *order) : order.error();
}

}  // namespace warpsan::api
