#include "gpu/session.h"

#include <fmt/core.h>
#include <unistd.h>

#include "gpu/screening.h"
#include "source/host_stack.h"

namespace warpsan::gpu {
namespace {

// Never destroyed, since the runtime unloads its code after static destructors have run.
Session& the_session() {
  static auto* const session = new Session;
  return *session;
}

}  // namespace

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = WARPSAN_REAL(cuStreamIsCapturing)(stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE || result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

Session::Access::Access() : session_(the_session()) {
  session_.mutex_.lock();
  WARPSAN_REAL(cuThreadExchangeStreamCaptureMode)(&capture_mode_);
}

Session::Access::~Access() {
  WARPSAN_REAL(cuThreadExchangeStreamCaptureMode)(&capture_mode_);
  session_.mutex_.unlock();
}

Reporter& Session::reporter() {
  if (reporter_) return *reporter_;
  Result<report::Connection> connection = report::connect_to_parent(report::wire::kGpuVariables);
  if (!connection) {
    constexpr int kCouldNotCheck = 125;
    fmt::print(stderr, "warpsan: {}\n", connection.error().message);
    _exit(kCouldNotCheck);
  }
  filter_.emplace(connection->settings.selection);
  return reporter_.emplace(std::move(*connection));
}

Device& Session::present_device() {
  return devices_.try_emplace(present_context(), allocations).first->second;
}

bool Session::has_ptx(CUfunction function) {
  const KernelName* name = images.find_kernel(function);
  return name != nullptr && present_device().has_ptx(*name, function);
}

void Session::count_without_ptx(u64 launches) {
  reporter().totals.launches += launches;
  reporter().totals.screening.launches_without_ptx += launches;
  reporter().send_totals();
}

CUresult Session::launch(const Launch& launch) {
  if (is_capturing(launch.stream())) return launch.run_unchecked();
  try {
    if (has_ptx(launch.function)) return run(launch, *images.find_kernel(launch.function), present_device());
    count_without_ptx(1);
  } catch (...) {
    report::Gap gap = gap_for_exception();
    gap.message = "a launch was not checked: " + gap.message;
    gap.site = source::host_site(source::capture_host_stack(), "launched here");
    reporter().add(gap);
  }
  return launch.run_unchecked();
}

CUresult Session::run(const Launch& launch, const KernelName& name, Device& device) {
  if (device.is_given_up) return launch.run_unchecked();
  report::Totals& totals = reporter().totals;
  const bool is_checked = filter_->admits(name.mangled, name.demangled);
  totals.unchecked_launches = filter_->rejected();
  totals.used_filters = filter_->used_filters();
  ++totals.launches;
  ++totals.unfinished_launches;
  reporter().send_totals();

  const bool is_own_stream = launch.stream() != nullptr && launch.stream() != CU_STREAM_LEGACY;
  const bool may_overlap =
      launch.is_in_graph || launch.stream() == CU_STREAM_PER_THREAD || streams > (is_own_stream ? 1 : 0);
  const CUresult result = is_checked
                              ? Screening(launch, name, may_overlap, device, allocations, reporter()).run()
                              : launch.run_unchecked();
  --totals.unfinished_launches;
  reporter().send_totals();
  return result;
}

bool Session::release_device_memory() {
  bool has_released = false;
  for (auto& [context, device] : devices_) has_released |= device.release_memory();
  return has_released;
}

void Session::unload(const void* handle) {
  const Image* image = images.find(handle);
  if (image == nullptr) return;
  for (auto& [context, device] : devices_) device.forget(image);
  allocations.forget_those_of(image);
  images.remove(image);
}

void Session::leave_context(CUcontext context) {
  devices_.erase(context);
  allocations.forget_those_of(context);
}

void Session::abandon_context(CUcontext context) {
  if (auto entry = devices_.extract(context)) {
    entry.mapped().forget_variables();
    abandoned_.insert(std::move(entry));
  }
  allocations.forget_those_of(context);
}

}  // namespace warpsan::gpu
