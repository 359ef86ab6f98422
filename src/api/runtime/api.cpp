#include "api/runtime/api.h"

namespace warpsan::runtime {

cudaError_t& last_error() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

bool& is_in_launch_stub() {
  thread_local bool is_in_stub = false;
  return is_in_stub;
}

cudaError_t remember(Status status) {
  const auto error = static_cast<cudaError_t>(status);
  if (status != Status::kSuccess && status != Status::kNotReady) last_error() = error;
  return error;
}

cudaError_t with_system(const Body<System>& body) {
  cuda::Process& process = cuda::Process::instance();
  process.initialise_driver();
  return remember(process.with_system(body));
}

cudaError_t with_device(int ordinal, const Body<Device>& body) {
  return with_system([&](System& system) {
    const StatusOr<Device*> device = system.find_device(ordinal);
    return device ? body(**device) : device.error();
  });
}

cudaError_t with_context(const Body<Context>& body) {
  return with_system([&](System& system) {
    const StatusOr<Context*> context = cuda::context_for_runtime(system);
    if (!context) return context.error();
    const Status sticky = system.timeline().sticky_error();
    return sticky != Status::kSuccess ? sticky : body(**context);
  });
}

cudaError_t with_stream(u64 handle, const Body<const Stream>& body) {
  return with_context([&](Context& context) {
    const StatusOr<Stream> stream = context.system().streams().find(handle, context);
    return stream ? body(*stream) : stream.error();
  });
}

}  // namespace warpsan::runtime

int warpsan_refuse_call(const char* name) {
  using namespace warpsan::runtime;
  const Status status = warpsan::cuda::Process::instance().with_system(
      [&](System& system) { return system.report_unsupported(std::string("CUDA call `") + name + "`"); });
  const bool is_of_runtime = std::string_view(name).starts_with("cuda") || name[0] == '_';
  return is_of_runtime ? remember(status) : static_cast<int>(status);
}
