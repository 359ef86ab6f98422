// A block's strong writes to global memory that wait for the end of a round. Other workers serve the
// requests, so they are kept small and together.
#pragma once

#include "machine/events.h"
#include "support/spin_lock.h"

namespace warpsan::machine {

// What one instruction does to one region.
struct alignas(kCacheLine) Destination {
  u8* data = nullptr;
  u32* writers = nullptr;  // see WriteTracker
  isa::AtomicUpdate* update = nullptr;
  u32 bytes = 0;
};

struct Request {
  const Destination* destination = nullptr;
  u8* at = nullptr;
  u64 operand = 0;
  u64 value = 0;  // what a CAS swaps in; afterwards, what memory held
};

// Requests in different queues have no word in common, so the queues can be served side by side.
inline constexpr u32 kQueues = 16;
inline u8 queue_for(const Request& request) {
  return reinterpret_cast<uintptr_t>(request.at) / kCacheLine % kQueues;
}

struct DeferredWrite {
  enum class Kind : u8 {
    kByLane,  // each lane that changes memory has a request
    kSum,     // all lanes add to one word, and share a request with other such warps
    kWhole,   // the whole operation is executed when its turn comes
  };

  Kind kind = Kind::kWhole;
  u32 warp = 0;
  u32 first_request = 0;
};

// What a warp needs, to finish an operation whose lanes' requests have been served.
struct Unfinished {
  AccessEvent event;
  LaneMask requested = 0;
  LaneMask leading = 0;  // the lanes whose requests come first
  std::array<Lanes, 2> old;
  Pattern pattern;
};

struct Outbox {
  std::vector<DeferredWrite> writes;
  std::vector<Request> requests;
  std::vector<u8> queues;         // by request
  u32 latest_sum = lower::kNone;  // among the requests
  bool has_whole_operations = false;
  std::vector<std::unique_ptr<Unfinished>> unfinished;  // by warp, once it has needed one

  void add(const Request& request) {
    requests.push_back(request);
    queues.push_back(queue_for(request));
  }
};

}  // namespace warpsan::machine
