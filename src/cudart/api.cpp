#include "cudart/api.h"

namespace warpsan::cudart {

cudaError_t& last_error() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

cudaError_t remember(Status status) {
  const auto error = static_cast<cudaError_t>(status);
  if (status != Status::kSuccess && status != Status::kNotReady) last_error() = error;
  return error;
}

cudaError_t query(const std::function<Status(Context&)>& body) {
  return remember(engine::Process::instance().with_context(body));
}

cudaError_t call(const std::function<Status(Context&)>& body) {
  return query([&](Context& context) {
    const Status sticky = context.timeline().sticky_error();
    return sticky != Status::kSuccess ? sticky : body(context);
  });
}

cudaError_t call_in(u64 stream_handle, const std::function<Status(Context&, const engine::Stream&)>& body) {
  return call([&](Context& context) {
    const auto stream = context.streams().find(stream_handle);
    return stream ? body(context, *stream) : stream.error();
  });
}

}  // namespace warpsan::cudart
