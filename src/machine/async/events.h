// What the machine tells the checkers of asynchronous work. It does that work at once, when it is issued; it
// is for them to know that the hardware need not.
#pragma once

#include <optional>

#include "machine/events.h"

namespace warpsan::machine {

// Valid bytes that follow each other.
struct ByteRange {
  Region* region = nullptr;
  u32 begin = 0;
  u32 end = 0;
  u8 lane = 0;                // that asked for them
  bool is_unchanged = false;  // by a write

  u32 size() const { return end - begin; }
  u8* data() const { return region->data + begin; }
  u32 address() const { return region->address + begin; }  // in shared memory
};

// A warp's `cp.async` or `wgmma`, or another copy to one block, by lanes with the same operands. Its
// ranges of global memory have been told as ordinary accesses too.
struct IssueEvent {
  Where where;
  const lower::Async* copy = nullptr;  // null for a `wgmma`
  std::span<const ByteRange> reads;
  std::span<const ByteRange> writes;
  std::optional<ByteRange> tensor_map;
  std::optional<ByteRange> mbarrier;  // whose present phase it is about to give its bytes to
};

// Lanes that did one thing to one phase of an mbarrier: set it up, signalled, or gave it up.
struct MbarrierEvent {
  Where where;
  const lower::Async& op;
  ByteRange mbarrier;
  bool ends_phase = false;
  bool reads_state = false;
  bool expects_bytes = false;
};

struct MbarrierTest {
  Where where;
  const lower::Access& access;
  ByteRange mbarrier;
  u32 parity = 0;
  bool has_passed = false;
};

struct AsyncMisuse {
  enum class Kind : u8 {
    kUninitialised,
    kBadCount,         // the value is the count
    kTooManyArrivals,  // the value is their number, and the limit those that were pending
    kTooManyBytes,     // the value is those now pending
    kCompletes,        // an arrival that had promised not to
    kArrivesTwice,     // at the cluster's barrier
    kBadOperands,      // of a copy, which the hardware refuses
    // The rest are of `setmaxnreg`. The value is the count that it sets.
    kWrongDirection,    // the limit is the count before
    kDifferentCounts,   // the limit is what the other warp set
    kSkippedByWarp,     // the other, which has exited
    kAheadOfWarpgroup,  // the other warp has not made the change before
    kServedByExitedWarp,
  };

  Where where;
  Kind kind = Kind::kUninitialised;
  std::optional<ByteRange> mbarrier;
  s64 value = 0;
  s64 limit = 0;
  std::string problem;  // with the operands
  Where other;

  bool is_of_registers() const { return kind >= Kind::kWrongDirection; }
};

class TmemObserver;

class AsyncObserver {
 public:
  virtual ~AsyncObserver() = default;

  // Before a copy changes these bytes. Each of its `writes` is told so, in one piece or several, in order.
  virtual void overwriting(const ByteRange& range) = 0;
  virtual void issued(const IssueEvent& event) = 0;
  // For the operations that have no address.
  virtual void executed(const Where& where, const lower::Async& op) = 0;
  virtual void acquired_map(const Where& where, const ByteRange& map) = 0;
  virtual void changed(const MbarrierEvent& event) = 0;
  virtual void tested(const MbarrierTest& event) = 0;
  virtual void cluster_barrier_completed(u32 first_slot) = 0;
  virtual void misused(const AsyncMisuse& event) = 0;

  // Null if it does not follow work in tensor memory.
  virtual TmemObserver* tmem() { return nullptr; }
};

}  // namespace warpsan::machine
