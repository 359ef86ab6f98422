// Allocations, copies and memsets, with the waits that NVIDIA's "API synchronization behavior" gives them.
// Where that leaves it open, they wait if a GPU's driver does at every size: see tests/cudart/waits.cu.
#pragma once

#include <map>
#include <optional>

#include "cuda/context.h"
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
  // As the caller claims, if it does.
  bool to_device = false;
  bool from_device = false;
  bool to_host = false;
  bool from_host = false;

  static Copy of_bytes(u64 to, u64 from, u64 size) { return {{to, size}, {from, size}, {size}}; }
};

struct PitchedAllocation {
  u64 address = 0;
  u64 pitch = 0;
};

// Whether a copy or a memset is one of the calls whose names end in `Async`.
enum class CallMode : u8 { kSynchronous, kAsynchronous };

inline constexpr u64 kGraphPool = 1;

class Memory {
 public:
  Memory(run::Simulator& simulator, Timeline& timeline) : simulator_(simulator), timeline_(timeline) {}

  // No bytes give the address 0. All flags here are CUDA's.
  StatusOr<u64> allocate_device(Context& owner, const Call& call, u64 size);
  StatusOr<PitchedAllocation> allocate_rows(Context& owner, const Call& call, u64 width, u64 height);
  StatusOr<u64> allocate_pinned(Context& owner, const Call& call, u64 size, u32 flags);
  StatusOr<u64> allocate_managed(Context& owner, const Call& call, u64 size, u32 flags);
  // These two wait for the work of the context that owns the memory.
  Status free_device(const Call& call, u64 address);
  Status free_pinned(const Call& call, u64 address);
  // Its work has ended.
  void free_those_of(const Context& owner, const Call& call);

  Status register_host(Context& owner, const Call& call, u64 address, u64 size, u32 flags);
  Status unregister_host(const Call& call, u64 address);
  // Those that pinned memory was allocated or registered with.
  StatusOr<u32> host_flags(u64 address) const;
  // Where the device finds pinned or managed memory.
  StatusOr<u64> device_address_of(u64 host_address, u32 flags) const;

  // Allocation in stream order has two steps, since a graph repeats the second.
  StatusOr<u64> reserve(const Call& call, u64 size);
  Status allocate_in_stream(const Call& call, u64 address, u64 pool, u32 stream);
  Status free_in_stream(const Call& call, u64 address, u32 stream);
  bool is_allocated(u64 address) const { return owned_.contains(address); }
  u64 bytes_in(u64 pool) const;

  Status copy(const Call& call, const Copy& copy, u32 stream, CallMode mode);
  Status fill(const Call& call, const Fill& fill, u32 stream, CallMode mode);
  // The same as work that nothing waits for.
  StatusOr<Work> plan(const Copy& copy);
  StatusOr<Work> plan(const Fill& fill);

 private:
  struct Owned {
    Context* owner = nullptr;  // none for memory from a pool
    run::MemoryKind kind = run::MemoryKind::kDevice;
    u32 flags = 0;
    bool is_registered = false;
    u64 pool = 0;  // none unless it was allocated in stream order
  };

  // Nothing stands for pageable host memory.
  using Location = std::optional<run::MemoryKind>;

  struct Route {
    Location to;
    Location from;
  };

  StatusOr<u64> allocate(const Call& call, u64 size, const Owned& owned);
  Status free(const Call& call, u64 address);
  Status free_at_once(const Call& call, u64 address);
  StatusOr<Route> route_of(const Copy& copy) const;
  // `staged` holds the source's bytes, or is empty.
  Action copying(const Copy& copy, Route route, std::vector<u8> staged);
  StatusOr<Location> locate(Rows rows, Extent extent) const;
  bool is_still_there(const order::Operation& operation, u64 address, Location location);

  run::Simulator& simulator_;
  Timeline& timeline_;
  std::map<u64, Owned> owned_;
  std::map<u64, u64> reserved_sizes_;
  std::map<u64, order::StreamPosition> last_frees_;  // of what graphs allocate
};

}  // namespace warpsan::cuda
