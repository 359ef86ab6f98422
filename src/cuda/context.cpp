#include "cuda/context.h"

#include "cuda/system.h"

namespace warpsan::cuda {

Context::Context(System& system, Device& device, u64 handle)
    : system_(system), device_(device), handle_(handle) {}

bool Context::is_primary() const { return &device_.primary() == this; }

Status Context::set_flags(u32 flags) {
  constexpr u32 kKnown = 0xFF;
  if ((flags & ~kKnown) != 0) return Status::kInvalidValue;
  constexpr u32 kSynchronousCopies = 0x80;
  if ((flags & kSynchronousCopies) != 0)
    std::ignore = system_.report_unsupported("flag `cudaDeviceSyncMemops`");
  settings_.flags = flags | kMapsHostMemory;
  return Status::kSuccess;
}

StatusOr<u64> Context::limit(u32 which) const {
  const auto entry = settings_.limits.find(which);
  if (entry == settings_.limits.end()) return refuse(Status::kUnsupportedLimit);
  return entry->second;
}

Status Context::set_limit(u32 which, u64 value, std::string_view call) {
  if (!settings_.limits.contains(which)) return Status::kUnsupportedLimit;
  const bool resizes_stacks =
      which == static_cast<u32>(Limit::kStackSize) && value != settings_.limits[which];
  if (resizes_stacks || which == static_cast<u32>(Limit::kPersistingL2CacheSize)) {
    if (const Status waited = wait_for_work(call); waited != Status::kSuccess) return waited;
  }
  settings_.limits[which] = value;
  if (which == static_cast<u32>(Limit::kMallocHeapSize)) system_.simulator().set_heap_limit(value);
  return Status::kSuccess;
}

void Context::activate() {
  if (!is_active()) default_stream_ = system_.timeline().order().open_context(system_.name_default_stream());
}

Status Context::synchronize(std::string_view call) {
  Captures& captures = system_.captures();
  if (captures.is_any_open()) return captures.invalidate_all(Status::kCaptureUnsupported);
  return wait_for_work(call);
}

Status Context::wait_for_work(std::string_view call) {
  Timeline& timeline = system_.timeline();
  return timeline.wait_for(timeline.order().work_of_context(default_stream()), call);
}

void Context::end(const Call& call) {
  Timeline& timeline = system_.timeline();
  // Other threads make calls while this one waits. They may add work, or end the context themselves.
  while (is_active()) {
    const order::Completions work = timeline.order().work_of_context(default_stream());
    if (work.empty()) {
      free_resources(call);
    } else {
      timeline.drain(work, call.name);
    }
  }
  settings_ = {};
  // The heap and a sticky error are the device's, so they last as long as any context does.
  if (system_.has_active_context()) return;
  system_.simulator().empty_heap(call.stack);
  timeline.clear_fault();
}

void Context::unload_registered_code(const Call& call) {
  if (!is_active()) return;
  Timeline& timeline = system_.timeline();
  timeline.drain(timeline.order().work_of_context(default_stream()), call.name);
  loader_.unload_if([&](const module::Image& image) { return !system_.images().is_open(&image); },
                    call.stack);
}

void Context::free_resources(const Call& call) {
  system_.captures().forget_those_of(*this);
  system_.streams().destroy_those_of(*this);
  system_.textures().forget_those_of(*this);
  system_.memory().free_those_of(*this, call);
  system_.images().close_those_of(*this);
  loader_.unload_if([](const module::Image&) { return true; }, call.stack);
  system_.timeline().order().close(default_stream());
  default_stream_.reset();
}

}  // namespace warpsan::cuda
