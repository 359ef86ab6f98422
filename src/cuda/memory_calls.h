// Allocations, copies and memsets, with the waits that NVIDIA's "API synchronization behavior" gives them.
#pragma once

#include <map>
#include <optional>

#include "cuda/status.h"
#include "cuda/timeline.h"
#include "run/simulator.h"

namespace warpsan::cuda {

// Rows of bytes, `pitch` apart, in slices.
struct Rows {
  u64 address = 0;
  u64 pitch = 0;
  u64 slice_pitch = 0;

  u64 at(u64 row, u64 slice) const { return address + row * pitch + slice * slice_pitch; }
};

struct Extent {
  u64 width = 0;  // in bytes
  u64 height = 1;
  u64 depth = 1;

  bool is_empty() const { return width == 0 || height == 0 || depth == 0; }
};

struct Fill {
  Rows to;
  Extent extent;
  run::Filler value;
};

struct Copy {
  Rows to;
  Rows from;
  Extent extent;
  bool to_device = false;  // as the caller claims
  bool from_device = false;
};

enum class Form : u8 { kSynchronous, kAsynchronous };

inline constexpr u64 kGraphPool = 1;

class MemoryCalls {
 public:
  MemoryCalls(run::Simulator& simulator, Timeline& timeline) : simulator_(simulator), timeline_(timeline) {}

  // No bytes give the address 0.
  StatusOr<u64> allocate(const Call& call, u64 size, run::MemoryKind kind, u32 flags = 0);
  Status free_device(const Call& call, u64 address);
  Status free_pinned(const Call& call, u64 address);
  void free_all(const Call& call);

  Status register_host(const Call& call, u64 address, u64 size, u32 flags);
  Status unregister_host(const Call& call, u64 address);
  // Those that pinned memory was allocated or registered with.
  StatusOr<u32> host_flags(u64 address) const;

  // Allocation in stream order has two steps, since a graph repeats the second.
  StatusOr<u64> reserve(const Call& call, u64 size);
  Status allocate_in_stream(const Call& call, u64 address, u64 pool, u32 stream);
  Status free_in_stream(const Call& call, u64 address, u32 stream);
  bool is_allocated(u64 address) const { return owned_.contains(address); }
  u64 bytes_in(u64 pool) const;

  Status copy(const Call& call, const Copy& copy, u32 stream, Form form);
  Status fill(const Call& call, const Fill& fill, u32 stream, Form form);
  // The same as work that nothing waits for.
  StatusOr<Work> plan(const Copy& copy);
  StatusOr<Work> plan(const Fill& fill);

 private:
  struct Owned {
    run::MemoryKind kind = run::MemoryKind::kDevice;
    u32 flags = 0;
    bool is_registered = false;
    u64 pool = 0;  // none unless it was allocated in stream order
  };

  // Nothing stands for pageable host memory.
  using Place = std::optional<run::MemoryKind>;

  struct Route {
    Place to;
    Place from;
  };

  // A place in a stream.
  struct Free {
    u32 stream = 0;
    u64 count = 0;
  };

  Status free(const Call& call, u64 address);
  Status free_at_once(const Call& call, u64 address);
  StatusOr<Route> route_of(const Copy& copy) const;
  // `staged` holds the source's bytes, or is empty.
  Action copying(const Copy& copy, Route route, std::vector<u8> staged);
  StatusOr<Place> locate(Rows rows, Extent extent) const;
  bool is_still_there(const order::Operation& operation, u64 address, Place place);

  run::Simulator& simulator_;
  Timeline& timeline_;
  std::map<u64, Owned> owned_;
  std::map<u64, u64> reserved_sizes_;
  std::map<u64, Free> last_frees_;  // of what graphs allocate
};

}  // namespace warpsan::cuda
