// Everything that CUDA calls act on, whichever API they come through. Every method needs the call lock.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cuda/captures.h"
#include "cuda/loader.h"
#include "cuda/memory_calls.h"
#include "cuda/streams.h"
#include "cuda/textures.h"
#include "cuda/timeline.h"
#include "module/function.h"
#include "module/registry.h"
#include "report/channel.h"
#include "run/simulator.h"

namespace warpsan::cuda {

class Context {
 public:
  Context(report::Connection connection, module::Registry& registry, CallLock& lock);

  run::Simulator& simulator() { return simulator_; }
  Timeline& timeline() { return timeline_; }
  Streams& streams() { return streams_; }
  MemoryCalls& memory() { return memory_; }
  Loader& loader() { return loader_; }
  Textures& textures() { return textures_; }
  Graphs& graphs() { return graphs_; }
  Captures& captures() { return captures_; }

  StatusOr<module::Function*> function_to_launch(const source::HostStack& caller, const void* handle);

  // `<<<>>>` returns nothing, so its kernel is skipped in silence unless the program asks for the last error.
  void note_refused_launch(const source::HostStack& caller, std::string error_name);
  void note_last_error_read() { refused_launch_.reset(); }

  // `what` is "CUDA call `cudaGraphLaunch`" or the like.
  Status report_unsupported(const std::string& what, std::vector<std::string> help = {});
  // Reports loaded libraries that reach the GPU without going through us.
  void report_foreign_libraries();

  void reset(const Call& call);
  void finish();

 private:
  struct RefusedLaunch {
    source::HostStack caller;
    std::string error_name;
  };

  report::Connection connection_;
  run::Simulator simulator_;
  Timeline timeline_;
  Streams streams_;
  MemoryCalls memory_;
  Loader loader_;
  Textures textures_{simulator_, timeline_, memory_};
  Graphs graphs_{timeline_, streams_, memory_, connection_.settings.max_steps};
  Captures captures_{graphs_};
  std::optional<RefusedLaunch> refused_launch_;
};

}  // namespace warpsan::cuda
