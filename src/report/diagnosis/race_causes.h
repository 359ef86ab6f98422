// Why the two sides of a race are unordered. Each cause becomes one `note` line.
#pragma once

#include <variant>

#include "report/diagnosis/places.h"
#include "report/diagnosis/tmem.h"

namespace warpsan::report::cause {

// The two belong to different launches, copies or memsets.
enum class StreamCause : u8 { kNoGraphPath, kNoStreamWait, kNonBlockingStream, kNoHostWait };

// The later side is in a dependent launch, which may start before the earlier side's kernel has ended.
struct OverlapCause {
  enum Kind : u8 {
    kNoWait,
    kOldTarget,      // it has no wait, and was compiled for a GPU without that instruction
    kWaitNotPassed,  // `wait` is the kernel's nearest
    kBehindPrimary,  // the earlier kernel is not its primary, but one that the primary had not waited for
    kPrimaryNeverWaits,
  };

  Kind kind = kNoWait;
  Pc wait = kNoPc;
};

// The accesses themselves are wrong for what they are meant to do.
enum class AccessCause : u8 { kLostUpdate, kRivalStores, kAtomicAgainstPlain };

// No barrier lies between the two.
struct BarrierCause {
  enum Kind : u8 {
    // With no synchronisation to blame.
    kIndependentWarps,
    kIndependentLanes,
    kCompilerIgnoresLockstep,
    kOppositeBranches,
    kDifferentPasses,  // of a loop
    kArrivalNotAwaited,
    // The synchronisation `at` falls short.
    kDifferentBlocks,  // `at` may be kNoPc
    kExitedBeforeBarrier,
    kJoinsOneWarp,
    kJoinsOtherWarps,
    kJoinsOtherLanes,  // `lanes`
    kOnlyCollective,
    kOnlyFence,
    kRelaxedArrival,
    kRelaxedWait,
  };

  Kind kind = kIndependentWarps;
  Pc at = kNoPc;
  LaneMask lanes = 0;
};

// The threads signal to each other through a flag or a lock, but that does not order the accesses.
struct FlagCause {
  enum Kind : u8 {
    kNoAcquire,
    kNarrowAcquireFence,
    kNoRelease,
    kUnfencedLock,
    kNarrowReleaseFence,
    kFenceOfOtherThread,
    kNarrowWrite,
    kNarrowRead,
    kSignalNotAwaited,
    kStaleLine,
  };

  Kind kind = kNoAcquire;
  Pc write = kNoPc;  // of the flag; or the unlock
  Pc read = kNoPc;   // of the flag; or the lock
  Pc fence = kNoPc;
  Pc fill = kNoPc;  // the load that brought a line into the L1 cache
};

// An edge leads from one to the other, but it orders only other accesses.
enum class EdgeCause : u8 { kEndOfCopy, kRestrictedFence, kBlockScope };

// The order of an asynchronous operation's start is at fault.
struct IssueCause {
  enum Kind : u8 {
    kIssuedEarly,
    kArrivedBeforeAccess,  // at `arrival`
    kReadUnorderedWithIssue,
    kLanesShareTarget,
  };

  Kind kind = kIssuedEarly;
  Pc arrival = kNoPc;
};

// The earlier side ends with a wait for its group, and none that precedes the later side covers it.
struct GroupCause {
  enum Kind : u8 {
    kNoWait,
    kNoWaitByOtherThread,
    kWaitNotReached,
    kNotCommitted,
    kLeftPending,  // with `newer_groups` committed after its own
    kFreesSourceOnly,
    kEndedForIssuerOnly,
    kEndedForWarpgroupOnly,
  };

  Kind kind = kNoWait;
  Where issuers;
  Pc wait = kNoPc;
  u32 newer_groups = 0;
};

// A copy ends with a phase of an mbarrier, and the other side has not waited for that.
struct PhaseCause {
  enum Kind : u8 {
    kEndsOnLostMbarrier,  // which has gone with its block, or has been initialised again
    kEndsWithPhase,
    kNoWait,
    kTestFailed,
    kRelaxedWait,
    kWaitForEarlierPhase,
    kStaleWait,  // by the earlier side, which was meant to follow the copy
  };

  Kind kind = kNoWait;
  MemoryLocation mbarrier;
  u32 phase = 0;
  // The thread's last wait there.
  Pc wait = kNoPc;
  u32 parity = 0;
  u32 phases_acquired = 0;
};

using RaceCause = std::variant<StreamCause, OverlapCause, AccessCause, BarrierCause, FlagCause, EdgeCause,
                               IssueCause, GroupCause, PhaseCause, TmemColumns, TmemCause>;

}  // namespace warpsan::report::cause
