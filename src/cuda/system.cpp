#include "cuda/system.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cuda/foreign_libraries.h"
#include "explore/make_explorer.h"

namespace warpsan::cuda {

System::System(report::Connection connection, module::Registry& registry, CallLock& lock)
    : connection_(std::move(connection)),
      simulator_(connection_.settings, *connection_.sink, explore::make_explorer),
      timeline_(simulator_, *connection_.sink, lock,
                std::chrono::seconds(connection_.settings.host_timeout_seconds)),
      images_(registry, timeline_) {
  devices_.emplace_back(*this, 0, simulator_.device());
  report_foreign_libraries();
}

StatusOr<Device*> System::find_device(int ordinal) {
  if (ordinal < 0 || ordinal >= device_count()) return refuse(Status::kInvalidDevice);
  return &devices_[ordinal];
}

Context& System::add_context(Device& device) {
  return contexts_.emplace_back(*this, device, kFirstContext + contexts_.size());
}

Context* System::find_context(u64 handle) {
  if (handle < kFirstContext || handle - kFirstContext >= contexts_.size()) return nullptr;
  Context& context = contexts_[handle - kFirstContext];
  return context.is_active() || context.is_primary() ? &context : nullptr;
}

bool System::has_active_context() const { return std::ranges::any_of(contexts_, &Context::is_active); }

std::string System::name_default_stream() {
  if (!has_active_context()) return "the default stream";
  ++concurrent_contexts_;
  return fmt::format("the default stream of context {}", concurrent_contexts_ + 1);
}

void System::note_refused_launch(const source::HostStack& caller, std::string error_name) {
  if (!refused_launch_ && !timeline_.has_failed()) refused_launch_ = {caller, std::move(error_name)};
}

Status System::report_unsupported(const std::string& what, std::vector<std::string> help) {
  timeline_.report({report::Gap::Cause::kUnsupported, "unsupported " + what,
                    source::host_site(source::capture_host_stack(), "called here"), std::move(help)});
  return Status::kNotSupported;
}

void System::report_foreign_libraries() {
  for (const std::string& library : loaded_foreign_libraries()) {
    timeline_.report(
        {report::Gap::Cause::kUnsupported,
         fmt::format("the program has loaded `{}`, whose work on the GPU cannot be run or checked", library),
         std::nullopt,
         {"with a GPU, `--gpu` screens such a program"}});
  }
}

void System::finish() {
  timeline_.drain(timeline_.order().all_work());
  timeline_.clear_fault();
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
