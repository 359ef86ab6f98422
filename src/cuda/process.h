// The one System of a checked process, and the way into it. The library is also preloaded into shells and
// build tools, so nothing is set up before the first call that needs the device.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>

#include "cuda/call_lock.h"
#include "cuda/status.h"
#include "cuda/system.h"
#include "module/registry.h"

namespace warpsan::cuda {

// It has its pages to itself, as HostPages has.
class alignas(host::kPageBytes) Process {
 public:
  static Process& instance();

  // These run the body under the call lock. An exception becomes a gap.
  Status with_system(const std::function<Status(System&)>& body) noexcept;
  void with_registry(const std::function<void(module::Registry&)>& body) noexcept;
  // For what the program says about its memory, as even a host function may. Before the first CUDA call the
  // device can reach none, and the body is not run.
  void annotate(const std::function<void(System&)>& body) noexcept;

  // By `cuInit` or by the runtime. The driver refuses calls until then.
  void initialise_driver() { is_driver_initialised_ = true; }
  bool is_driver_initialised() const { return is_driver_initialised_; }

  // Runs and judges what is still pending. To be called after the program's own exit handlers.
  void finish() noexcept;

 private:
  Process() = default;

  Status guarded(const std::function<Status()>& body) noexcept;
  void make_way_for_exit() const;
  bool connect();

  CallLock lock_;
  module::Registry registry_;
  std::unique_ptr<System> system_;
  std::atomic<bool> is_driver_initialised_ = false;
  bool has_tried_to_connect_ = false;
  bool is_forked_ = false;  // from a process that had a system; CUDA refuses such a child too
};

}  // namespace warpsan::cuda
