// All of CUDA's state in a process, whichever API a call comes through.
//
// There is one address space and one order of work, and handles are unique in the process, so the tables of
// those are here. An entry names the context that owns it, and goes when that context ends. Graphs, libraries
// and memory from pools belong to no context. Every method needs the call lock.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "cuda/captures.h"
#include "cuda/device.h"
#include "cuda/host_code.h"
#include "cuda/images.h"
#include "cuda/memory.h"
#include "cuda/streams.h"
#include "cuda/textures.h"
#include "cuda/timeline.h"
#include "report/channel.h"
#include "run/simulator.h"

namespace warpsan::cuda {

class System {
 public:
  System(report::Connection connection, module::Registry& registry, CallLock& lock);

  run::Simulator& simulator() { return simulator_; }
  Timeline& timeline() { return timeline_; }
  HostCode& host_code() { return host_code_; }
  Streams& streams() { return streams_; }
  Memory& memory() { return memory_; }
  Images& images() { return images_; }
  Textures& textures() { return textures_; }
  Graphs& graphs() { return graphs_; }
  Captures& captures() { return captures_; }

  int device_count() const { return static_cast<int>(devices_.size()); }
  StatusOr<Device*> find_device(int ordinal);

  // It is not active yet.
  Context& add_context(Device& device);
  // Null unless the handle is that of a primary context, or of one that has not been destroyed.
  Context* find_context(u64 handle);
  bool has_active_context() const;
  // What reports call the default stream of a context that is becoming active.
  std::string name_default_stream();

  // `<<<>>>` returns nothing, so its kernel is skipped in silence unless the program asks for the last error.
  void note_refused_launch(const source::HostStack& caller, std::string error_name);
  void note_last_error_read() { refused_launch_.reset(); }

  // `what` is "CUDA call `cudaGraphLaunch`" or the like.
  Status report_unsupported(const std::string& what, std::vector<std::string> help = {});

  // For the end of the process.
  void finish();

 private:
  static constexpr u64 kFirstContext = u64{3} << 40;

  struct RefusedLaunch {
    source::HostStack caller;
    std::string error_name;
  };

  // Reports loaded libraries that reach the GPU without going through us.
  void report_foreign_libraries();

  report::Connection connection_;
  run::Simulator simulator_;
  Timeline timeline_;
  HostCode host_code_;
  BorrowedMemory borrowed_{simulator_.host_memory()};
  Streams streams_{timeline_};
  Memory memory_{simulator_, timeline_, host_code_, borrowed_};
  Images images_;
  Textures textures_{simulator_, timeline_, memory_};
  Graphs graphs_{timeline_, streams_, memory_, connection_.settings.max_steps};
  Captures captures_{graphs_};
  // None is ever removed: a thread that waits in a call, or has one on its stack, may outlast it.
  std::deque<Context> contexts_;
  std::deque<Device> devices_;
  u64 concurrent_contexts_ = 0;  // that became active while another was
  std::optional<RefusedLaunch> refused_launch_;
};

}  // namespace warpsan::cuda
