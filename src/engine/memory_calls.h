// Allocations, copies and memsets, with the waits that NVIDIA's "API synchronization behavior" gives them.
#pragma once

#include <map>
#include <optional>

#include "engine/simulator.h"
#include "engine/status.h"
#include "engine/timeline.h"

namespace warpsan::engine {

// Rows of bytes, `pitch` apart.
struct Rows {
  u64 address = 0;
  u64 pitch = 0;
};

struct Extent {
  u64 width = 0;
  u64 height = 1;
};

struct Copy {
  Rows to;
  Rows from;
  Extent extent;
  bool to_device = false;  // as the caller claims
  bool from_device = false;
};

enum class Form : u8 { kSynchronous, kAsynchronous };

class MemoryCalls {
 public:
  MemoryCalls(Simulator& simulator, Timeline& timeline) : simulator_(simulator), timeline_(timeline) {}

  // No bytes give the address 0.
  StatusOr<u64> allocate(const Call& call, u64 size, MemoryKind kind);
  StatusOr<u64> allocate_stream_ordered(const Call& call, u64 size);
  Status free_device(const Call& call, u64 address);
  Status free_pinned(const Call& call, u64 address);
  Status free_in_stream(const Call& call, u64 address, u32 stream);
  void free_all(const Call& call);

  Status copy(const Call& call, Copy copy, u32 stream, Form form);
  Status fill(const Call& call, Rows to, Extent extent, u8 value, u32 stream, Form form);

 private:
  struct Owned {
    MemoryKind kind = MemoryKind::kDevice;
    bool is_stream_ordered = false;
  };

  // Nothing stands for pageable host memory.
  using Place = std::optional<MemoryKind>;

  Status free(const Call& call, u64 address, bool pinned);
  StatusOr<Place> locate(Rows rows, Extent extent) const;
  bool is_still_there(const check::Operation& operation, u64 address, Place place);

  Simulator& simulator_;
  Timeline& timeline_;
  std::map<u64, Owned> owned_;
};

}  // namespace warpsan::engine
