#include "api/driver/api.h"

#include "api/common/error_texts.h"

namespace warpsan::driver {

CUresult result_of(Status status) {
  if (status == Status::kSuccess) return CUDA_SUCCESS;
  if (status == Status::kInvalidDeviceFunction) return CUDA_ERROR_INVALID_HANDLE;
  const auto code = static_cast<int>(status);
  return driver_error_name(code) != nullptr ? static_cast<CUresult>(code) : CUDA_ERROR_INVALID_VALUE;
}

CUresult with_system(const Body<System>& body) {
  cuda::Process& process = cuda::Process::instance();
  return process.is_driver_initialised() ? result_of(process.with_system(body)) : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult with_device(CUdevice ordinal, const Body<Device>& body) {
  return with_system([&](System& system) {
    const StatusOr<Device*> device = system.find_device(ordinal);
    return device ? body(**device) : device.error();
  });
}

CUresult with_handles(const Body<System>& body) {
  return with_system([&](System& system) {
    const Status sticky = system.timeline().sticky_error();
    return sticky != Status::kSuccess ? sticky : body(system);
  });
}

CUresult with_context(const Body<Context>& body) {
  return with_handles([&](System&) {
    const StatusOr<Context*> context = cuda::context_for_driver();
    return context ? body(**context) : context.error();
  });
}

CUresult with_stream(u64 handle, const Body<const Stream>& body) {
  if (cuda::Streams::is_default(handle)) return with_context_and_stream(handle, body);
  return with_handles([&](System& system) {
    const StatusOr<Stream> stream = system.streams().find_created(handle);
    return stream ? body(*stream) : stream.error();
  });
}

CUresult with_context_and_stream(u64 handle, const Body<const Stream>& body) {
  return with_context([&](Context& context) {
    const StatusOr<Stream> stream = context.system().streams().find(handle, context);
    return stream ? body(*stream) : stream.error();
  });
}

}  // namespace warpsan::driver
