// Creating, destroying and asking about streams and events.
#include <algorithm>

#include "api/runtime/api.h"

using namespace warpsan;
using namespace warpsan::cudart;

namespace {

cudaError_t await(cudaEvent_t event, Status (cuda::Timeline::*how)(const order::StreamClock&)) {
  return call([&](Context& context) {
    if (context.captures().is_captured(number_of(event)))
      return context.captures().refuse_event(number_of(event));
    const auto work = context.streams().work_before(number_of(event));
    return work ? (context.timeline().*how)(*work) : work.error();
  });
}

}  // namespace

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* pStream, unsigned flags, int priority) {
  return call([&](Context& context) {
    if (pStream == nullptr || flags > cudaStreamNonBlocking) return Status::kInvalidValue;
    priority = std::clamp(priority, cuda::Stream::kGreatestPriority, 0);
    return give_pointer(pStream, context.streams().create(flags == cudaStreamDefault, priority));
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned flags) {
  return cudaStreamCreateWithPriority(pStream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t* pStream) {
  return cudaStreamCreateWithFlags(pStream, cudaStreamDefault);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call([&](Context& context) { return context.streams().destroy(number_of(stream)); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call([&](Context& context) {
    if ((flags & cudaEventInterprocess) != 0) return context.report_unsupported("interprocess event");
    if (event == nullptr || flags > (cudaEventBlockingSync | cudaEventDisableTiming))
      return Status::kInvalidValue;
    return give_pointer(event, context.streams().create_event((flags & cudaEventDisableTiming) == 0));
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call([&](Context& context) { return context.streams().destroy_event(number_of(event)); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return await(event, &cuda::Timeline::wait_for); }

cudaError_t cudaEventQuery(cudaEvent_t event) { return await(event, &cuda::Timeline::query); }

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  return call([&](Context& context) {
    const auto elapsed = context.streams().milliseconds_between(number_of(start), number_of(end));
    return elapsed ? give(ms, *elapsed) : elapsed.error();
  });
}
