// The state of a screened process. One lock guards it, so screened launches run one at a time.
#pragma once

#include <mutex>

#include "gpu/device.h"
#include "gpu/graphs.h"
#include "gpu/reporter.h"
#include "support/launch_filter.h"

namespace warpsan::gpu {

class Session {
 public:
  // Holds the lock while it lives.
  class Access {
   public:
    Access();
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;
    ~Access();

    Session* operator->() const { return &session_; }
    Session& operator*() const { return session_; }

   private:
    Session& session_;
    // A capture on another stream would otherwise forbid our own allocations and waits.
    CUstreamCaptureMode capture_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  };

  Allocations allocations;
  Images images;
  Graphs graphs{*this};
  u64 streams = 0;  // that the program has created

  // It connects when first asked, and ends the process if it cannot.
  Reporter& reporter();

  CUresult launch(const Launch& launch);
  bool has_ptx(CUfunction function);
  void count_without_ptx(u64 launches);

  // Says whether any was freed.
  bool release_device_memory();
  void unload(const void* handle);
  // While it is still there to take back what we have in it.
  void leave_context(CUcontext context);
  // Once it has ended, and has taken that with it.
  void abandon_context(CUcontext context);

 private:
  Device& present_device();
  CUresult run(const Launch& launch, const KernelName& name, Device& device);

  std::recursive_mutex mutex_;
  std::optional<Reporter> reporter_;
  std::optional<LaunchFilter> filter_;
  std::map<CUcontext, Device> devices_;
  std::multimap<CUcontext, Device> abandoned_;  // whose handles must not be used, even to free them
};

bool is_capturing(CUstream stream);

// For the entry points whose null stream is the calling thread's own.
inline CUstream per_thread(CUstream stream) { return stream == nullptr ? CU_STREAM_PER_THREAD : stream; }

}  // namespace warpsan::gpu
