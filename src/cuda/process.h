// The engine's one instance in a checked process. The library is also preloaded into shells and build tools,
// so nothing is set up before the first call that needs the device.
#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "cuda/context.h"
#include "cuda/host_threads.h"
#include "cuda/status.h"
#include "module/registry.h"

namespace warpsan::cuda {

class Process {
 public:
  static Process& instance();

  // These run the body under the call lock. An exception becomes a gap.
  Status with_context(const std::function<Status(Context&)>& body) noexcept;
  void with_registry(const std::function<void(module::Registry&)>& body) noexcept;

  // Runs and judges what is still pending. To be called after the program's own exit handlers.
  void finish() noexcept;

 private:
  Process() = default;

  Status guarded(const std::function<Status()>& body) noexcept;
  bool connect();

  CallLock lock_;
  module::Registry registry_;
  std::unique_ptr<Context> context_;
  bool has_tried_to_connect_ = false;
  bool is_forked_ = false;  // from a process that had a context; CUDA refuses such a child too
};

}  // namespace warpsan::cuda
