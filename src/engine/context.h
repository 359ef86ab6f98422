// Everything that CUDA calls act on, whichever API they come through. Every method needs the call lock.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "diag/channel.h"
#include "engine/function.h"
#include "engine/loader.h"
#include "engine/memory_calls.h"
#include "engine/registry.h"
#include "engine/simulator.h"
#include "engine/streams.h"
#include "engine/timeline.h"

namespace warpsan::engine {

class Context {
 public:
  Context(diag::Connection connection, const Registry& registry, CallLock& lock);

  const Simulator& simulator() const { return simulator_; }
  Timeline& timeline() { return timeline_; }
  Streams& streams() { return streams_; }
  MemoryCalls& memory() { return memory_; }
  Loader& loader() { return loader_; }

  Status launch(const check::HostStack& caller, const void* host_address, const LaunchShape& shape,
                void* const* arguments, u32 stream);

  // `<<<>>>` returns nothing, so its kernel is skipped in silence unless the program asks for the last error.
  void note_refused_launch(const check::HostStack& caller, std::string error_name);
  void note_last_error_read() { refused_launch_.reset(); }

  // `what` is "CUDA call `cudaGraphLaunch`" or the like.
  Status report_unsupported(const std::string& what);
  // Reports loaded libraries that reach the GPU without going through us.
  void report_foreign_libraries();

  void reset(const Call& call);
  void finish();

 private:
  struct RefusedLaunch {
    check::HostStack caller;
    std::string error_name;
  };

  diag::Connection connection_;
  Simulator simulator_;
  Timeline timeline_;
  Streams streams_;
  MemoryCalls memory_;
  Loader loader_;
  std::optional<RefusedLaunch> refused_launch_;
};

}  // namespace warpsan::engine
