// The engine's one instance in a checked process. The library is also preloaded into shells and build tools,
// so nothing is set up before the first call that needs the device.
#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "engine/context.h"
#include "engine/host_threads.h"
#include "engine/registry.h"
#include "engine/status.h"

namespace warpsan::engine {

class Process {
 public:
  static Process& instance();

  // These run the body under the call lock. An exception becomes a gap.
  Status with_context(const std::function<Status(Context&)>& body) noexcept;
  void with_registry(const std::function<void(Registry&)>& body) noexcept;

  // Runs and judges what is still pending. To be called after the program's own exit handlers.
  void finish() noexcept;

 private:
  Process() = default;

  Status guarded(const std::function<Status()>& body) noexcept;
  bool connect();

  CallLock lock_;
  Registry registry_;
  std::unique_ptr<Context> context_;
  bool has_tried_to_connect_ = false;
  bool is_forked_ = false;  // from a process that had a context; CUDA refuses such a child too
};

}  // namespace warpsan::engine
