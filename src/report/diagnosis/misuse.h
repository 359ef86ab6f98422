// The faults that are neither races nor hangs. Each of these has only one possible cause.
#pragma once

#include <optional>

#include "report/diagnosis/places.h"

namespace warpsan::report::fault {

// Under lockstep, only some lanes of a warp execute a barrier.
struct SplitBarrier {
  Where where;
  LaneMask absent = 0;
};

// Threads of one block wait at two barriers that should be one.
struct DifferentBarriers {
  Where first;
  Where second;
};

// Some threads never come to a barrier at which others wait.
struct SkippedBarrier {
  Where waiting;
  Where absent;
  bool went_round = false;  // and `absent` is where they went on; otherwise they exited before it
};

// The lanes of a warp do not all execute one `barrier.cluster` that is `.aligned`.
struct DividedClusterBarrier {
  Where aligned;
  Where others;
  bool went_round = false;  // and `others` is where they went on; otherwise it is another such instruction
};

// An arrival at a barrier is wrong by itself.
struct BadArrival {
  enum Kind : u8 { kNoSuchId, kBadCount, kNeverAwaited };

  Kind kind = kNoSuchId;
  Where where;
  u32 id = 0;
  u32 count = 0;
};

// Two arrivals at one barrier do not go together.
struct ClashingArrivals {
  enum Kind : u8 { kDifferentCounts, kSameWarp, kMayBeSamePhase, kOnlyOneReduces };

  struct Arrival {
    Where where;
    u32 count = 0;
  };

  Kind kind = kDifferentCounts;
  u32 id = 0;
  Arrival later;
  Arrival earlier;
};

// The mask of a collective does not name the lanes that execute it.
struct WrongMask {
  enum Kind : u8 { kLeavesOutCaller, kNamesInactiveLanes, kNamesBypassingLanes };

  Kind kind = kLeavesOutCaller;
  Where where;
  LaneMask mask = 0;
  Where culprits;  // for lanes that went round it, at the place where they went on
};

// Nothing orders a use of an mbarrier after its initialisation.
struct EarlyMbarrierUse {
  MemoryLocation mbarrier;
  Where use;
  Where init;
  bool lacks_only_fence = false;  // the initialisation is known to have been executed, but not to be visible
};

// Nothing orders a use of an mbarrier before it is invalidated or initialised again.
struct LateMbarrierUse {
  MemoryLocation mbarrier;
  Where use;
  Where end;
};

// An ordinary access, a copy or a product touches the bytes of an mbarrier that has not been invalidated.
struct LiveMbarrierAccess {
  MemoryLocation mbarrier;
  Where access;
  Where init;
  bool writes = false;
};

// An arrival may count for the phase before, which then ends without waiting for another.
struct OvertakingArrival {
  MemoryLocation mbarrier;
  Where arrival;
  Where overtaken;
  u32 phase = 0;  // that it counted for
};

// An arrival, a copy or an expectation of bytes on an mbarrier may not count as it did in this run.
struct UnorderedSignal {
  enum Kind : u8 {
    kEarlyArrival,
    kArrivalBeforeBytes,
    kEarlyBytes,
    kLateExpectation,
    kNarrowArrival,
    kNarrowWait
  };

  Kind kind = kEarlyArrival;
  MemoryLocation mbarrier;
  Where where;
  u32 phase = 0;  // that it counted for
};

// A block exits while a copy may still be reading its shared memory.
struct CopyPendingAtExit {
  Where issue;
};

// A block's shared memory may be touched while that block is not running. Only a copy's may be its own.
struct PeerNotRunning {
  enum Kind : u8 { kAccessBeforeStart, kAccessAfterExit, kCopyAfterExit };

  Kind kind = kAccessBeforeStart;
  Where where;
  const machine::Object* object = nullptr;
  u64 peer = 0;
};

// Only some warps of a warpgroup issue a `wgmma`.
struct PartialProduct {
  Where issue;
  u32 absent_warp = 0;
};

// A copy or a memset leaves a piece of a pool, or touches one that has been freed.
struct InvalidTransfer {
  const order::Operation* transfer = nullptr;
  const machine::Object* piece = nullptr;
  s64 offset = 0;
  u64 bytes = 0;
  bool writes = false;
};

// Undefined bytes are copied to the host.
struct UndefinedCopy {
  const order::Operation* copy = nullptr;
  MemoryLocation from;
  std::optional<machine::TaintSource> source;  // none for padding, and for memory that was never written
  machine::Taint taint;
};

// A copy's source or target in the host's memory has ceased to exist before the host knew the copy to be
// over.
struct HostMemoryGone {
  const order::Operation* copy = nullptr;
  bool writes = false;
  order::HostStack release;  // empty for a local variable
};

}  // namespace warpsan::report::fault
