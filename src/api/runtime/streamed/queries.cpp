// A stream's properties.
#include "api/runtime/streamed/default_stream.h"
#include "api/runtime/tuning.h"

using namespace warpsan;
using namespace warpsan::cudart;

namespace {

bool is_stream_attribute(cudaLaunchAttributeID attribute) {
  return attribute == cudaLaunchAttributeAccessPolicyWindow || attribute == cudaLaunchAttributePriority ||
         attribute == cudaLaunchAttributeSynchronizationPolicy ||
         attribute == cudaLaunchAttributeMemSyncDomain || attribute == cudaLaunchAttributeMemSyncDomainMap;
}

}  // namespace

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned* flags) {
  return about_stream(handle_of(hStream), [&](Context&, const Stream& found) {
    return give(flags, found.blocking ? cudaStreamDefault : cudaStreamNonBlocking);
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int* priority) {
  return about_stream(handle_of(hStream),
                      [&](Context&, const Stream& found) { return give(priority, found.priority); });
}

cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long* streamId) {
  return about_stream(handle_of(hStream),
                      [&](Context&, const Stream& found) { return give(streamId, found.serial); });
}

cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int* device) {
  return about_stream(handle_of(hStream), [&](Context&, const Stream&) { return give(device, 0); });
}

// A stream's attributes only tune hardware, and are kept for the program to read back.
cudaError_t cudaStreamSetAttribute(cudaStream_t hStream, cudaLaunchAttributeID attr,
                                   const cudaLaunchAttributeValue* value) {
  return about_stream(handle_of(hStream), [&](Context&, const Stream& found) {
    if (value == nullptr || !is_stream_attribute(attr)) return Status::kInvalidValue;
    return give(&tuning().stream_attributes[{found.serial, attr}], *value);
  });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t hStream, cudaLaunchAttributeID attr,
                                   cudaLaunchAttributeValue* value_out) {
  return about_stream(handle_of(hStream), [&](Context&, const Stream& found) {
    if (!is_stream_attribute(attr)) return Status::kInvalidValue;
    const auto [entry, is_new] = tuning().stream_attributes.try_emplace({found.serial, attr});
    if (is_new && attr == cudaLaunchAttributePriority) entry->second.priority = found.priority;
    return give(value_out, entry->second);
  });
}
