#include "cuda/context.h"

#include <fmt/core.h>

#include <utility>

#include "cuda/foreign_libraries.h"
#include "explore/make_explorer.h"
#include "source/host_stack.h"

namespace warpsan::cuda {

Context::Context(report::Connection connection, module::Registry& registry, CallLock& lock)
    : connection_(std::move(connection)),
      simulator_(connection_.settings, *connection_.sink, explore::make_explorer),
      timeline_(simulator_, *connection_.sink, lock),
      streams_(timeline_),
      memory_(simulator_, timeline_),
      loader_(registry, simulator_, timeline_) {
  report_foreign_libraries();
}

StatusOr<module::Function*> Context::function_to_launch(const source::HostStack& caller, const void* handle) {
  const auto function = loader_.find_function(handle, caller);
  // Later kernels would be judged on data that this one never wrote.
  if (!function && function.error() != Status::kInvalidDeviceFunction) timeline_.fail(function.error());
  return function;
}

void Context::note_refused_launch(const source::HostStack& caller, std::string error_name) {
  if (!refused_launch_ && !timeline_.has_failed()) refused_launch_ = {caller, std::move(error_name)};
}

Status Context::report_unsupported(const std::string& what, std::vector<std::string> help) {
  timeline_.report({report::Gap::Cause::kUnsupported, "unsupported " + what,
                    source::host_site(source::capture_host_stack(), "called here"), std::move(help)});
  return Status::kNotSupported;
}

void Context::report_foreign_libraries() {
  for (const std::string& library : loaded_foreign_libraries()) {
    timeline_.report(
        {report::Gap::Cause::kUnsupported,
         fmt::format("the program has loaded `{}`, whose work on the GPU cannot be run or checked", library),
         std::nullopt,
         {"with a GPU, `--gpu` screens such a program"}});
  }
}

void Context::reset(const Call& call) {
  timeline_.finish();
  streams_.destroy_all();
  memory_.free_all(call);
  textures_.forget_all();
  captures_.forget_all();
  simulator_.empty_heap(call.stack);
  loader_.reset(call.stack);
}

void Context::finish() {
  timeline_.finish();
  report_foreign_libraries();
  if (!refused_launch_) return;
  timeline_.report(
      {.cause = report::Gap::Cause::kProgramFailed,
       .message = fmt::format("a launch was refused with `{}`, and the program never collected the error",
                              refused_launch_->error_name),
       .site = source::host_site(refused_launch_->caller, "this kernel did not run"),
       .help = {
           "check its grid, block, shared memory size and stream, and call `cudaGetLastError()` after it"}});
}

}  // namespace warpsan::cuda
