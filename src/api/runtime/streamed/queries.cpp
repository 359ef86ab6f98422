// A stream's properties.
#include "api/common/default_stream.h"
#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::runtime;

namespace {

bool is_stream_attribute(cudaLaunchAttributeID attribute) {
  return attribute == cudaLaunchAttributeAccessPolicyWindow || attribute == cudaLaunchAttributePriority ||
         attribute == cudaLaunchAttributeSynchronizationPolicy ||
         attribute == cudaLaunchAttributeMemSyncDomain || attribute == cudaLaunchAttributeMemSyncDomainMap;
}

}  // namespace

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned* flags) {
  return with_stream(handle_of(hStream), [&](const Stream& found) { return give(flags, found.flags()); });
}

cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int* priority) {
  return with_stream(handle_of(hStream), [&](const Stream& found) { return give(priority, found.priority); });
}

cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long* streamId) {
  return with_stream(handle_of(hStream), [&](const Stream& found) { return give(streamId, found.serial); });
}

cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int* device) {
  return with_stream(handle_of(hStream),
                     [&](const Stream& found) { return give(device, found.context->device().ordinal()); });
}

// A stream's attributes are kept for the program to read back. Launches heed those of memory domains.
cudaError_t cudaStreamSetAttribute(cudaStream_t hStream, cudaLaunchAttributeID attr,
                                   const cudaLaunchAttributeValue* value) {
  return with_stream(handle_of(hStream), [&](const Stream& found) {
    if (value == nullptr || !is_stream_attribute(attr)) return Status::kInvalidValue;
    return give(&found.context->hints().stream_attributes[{found.serial, attr}], *value);
  });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t hStream, cudaLaunchAttributeID attr,
                                   cudaLaunchAttributeValue* value_out) {
  return with_stream(handle_of(hStream), [&](const Stream& found) {
    if (!is_stream_attribute(attr)) return Status::kInvalidValue;
    const auto& attributes = found.context->hints().stream_attributes;
    if (const auto entry = attributes.find({found.serial, attr}); entry != attributes.end())
      return give(value_out, std::any_cast<cudaLaunchAttributeValue>(entry->second));
    cudaLaunchAttributeValue initial{};
    if (attr == cudaLaunchAttributePriority) initial.priority = found.priority;
    return give(value_out, initial);
  });
}
