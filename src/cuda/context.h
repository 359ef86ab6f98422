// A CUDA context. It has a default stream, settings, and its own copy of each module that it uses. It owns
// the allocations, streams, events, arrays, texture objects and modules that are made in it.
//
// Only an active context has any of those. A created one is active until it is destroyed; a primary one may
// become active again. Every method needs the call lock.
#pragma once

#include <any>
#include <map>
#include <optional>

#include "cuda/loader.h"
#include "cuda/timeline.h"
#include "machine/state.h"

namespace warpsan::cuda {

class Device;
class System;

// The numbers are CUDA's own.
enum class Limit : u8 {
  kStackSize,
  kPrintfFifoSize,
  kMallocHeapSize,
  kPendingLaunchCount = 4,
  kMaxL2FetchGranularity,
  kPersistingL2CacheSize,
};

class Context {
 public:
  // These are kept for the program to read back. All but a stream's memory domain only tune hardware.
  struct Hints {
    u32 cache_preference = 0;
    std::map<std::pair<u64, u32>, std::any> stream_attributes;  // by the stream's serial and CUDA's number
  };

  Context(System& system, Device& device, u64 handle);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  System& system() const { return system_; }
  Device& device() const { return device_; }
  u64 handle() const { return handle_; }
  bool is_primary() const;
  bool is_active() const { return default_stream_.has_value(); }
  // Its number in the order of streams.
  u32 default_stream() const { return default_stream_.value(); }
  Loader& loader() { return loader_; }
  Hints& hints() { return settings_.hints; }

  u32 flags() const { return settings_.flags; }
  Status set_flags(u32 flags);
  StatusOr<u64> limit(u32 which) const;
  Status set_limit(u32 which, u64 value, std::string_view call);

  // Does nothing to one that is active.
  void activate();
  // `call` is the name of the CUDA call. The second is for one that waits as a side effect, and so leaves
  // captures alone.
  Status synchronize(std::string_view call);
  Status wait_for_work(std::string_view call);
  // Runs its pending work, frees all that it owns, and forgets its settings.
  void end(const Call& call);
  // All that `cudaDeviceReset` does to a created context: the runtime's variables and functions start afresh.
  void unload_registered_code(const Call& call);

 private:
  static constexpr u32 kMapsHostMemory = 0x08;  // a flag that every context has

  struct Settings {
    u32 flags = kMapsHostMemory;
    std::map<u32, u64> limits{{static_cast<u32>(Limit::kStackSize), 1024},
                              {static_cast<u32>(Limit::kPrintfFifoSize), 8 << 20},
                              {static_cast<u32>(Limit::kMallocHeapSize), machine::kUsualHeapLimit},
                              {static_cast<u32>(Limit::kPendingLaunchCount), 2048},
                              {static_cast<u32>(Limit::kMaxL2FetchGranularity), 64},
                              {static_cast<u32>(Limit::kPersistingL2CacheSize), 0}};
    Hints hints;
  };

  void free_resources(const Call& call);

  System& system_;
  Device& device_;
  u64 handle_;
  std::optional<u32> default_stream_;
  Settings settings_;
  Loader loader_{*this};
};

}  // namespace warpsan::cuda
