#include "api/runtime/api.h"

namespace warpsan::cudart {
namespace {

thread_local const char* outer_name = nullptr;

}  // namespace

cudaError_t& last_error() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

bool& has_used_runtime() {
  thread_local bool has_used = false;
  return has_used;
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

cudaError_t query(const std::function<Status(Context&)>& body) {
  return remember(cuda::Process::instance().with_context(body));
}

cudaError_t call(const std::function<Status(Context&)>& body) {
  has_used_runtime() |= outer_name == nullptr;
  return query([&](Context& context) {
    const Status sticky = context.timeline().sticky_error();
    return sticky != Status::kSuccess ? sticky : body(context);
  });
}

cudaError_t about_device(int device, const std::function<Status(Context&)>& body) {
  return query([&](Context& context) { return device == 0 ? body(context) : Status::kInvalidDevice; });
}

OuterCall::OuterCall(const char* name) : last_error_(last_error()) { outer_name = name; }

OuterCall::~OuterCall() {
  outer_name = nullptr;
  last_error() = last_error_;
}

cuda::Call from_here(const char* name) {
  const std::string_view symbol = outer_name != nullptr ? outer_name : name;
  return {std::string(symbol.substr(0, symbol.find('_'))), source::capture_host_stack()};
}

cudaError_t refuse_feature(const std::string& what) {
  return query([&](Context& context) { return context.report_unsupported(what); });
}

}  // namespace warpsan::cudart

int warpsan_refuse_call(const char* name) {
  return warpsan::cudart::refuse_feature(std::string("CUDA call `") + name + "`");
}
