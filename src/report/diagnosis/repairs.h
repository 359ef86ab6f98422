// Repairs: edits to the program that would remove a finding, given by the instructions that they concern.
// Each becomes one `help` line.
#pragma once

#include <variant>

#include "report/diagnosis/places.h"
#include "report/diagnosis/tmem.h"

namespace warpsan::report::repair {

// The threads that a barrier joins.
enum class BarrierScope : u8 { kWarp, kBlock, kCluster, kGrid };

// A new barrier between two instructions. One of them is kNoPc if it is the kernel's start or end.
struct InsertBarrier {
  enum Placement : u8 {
    kBetween,
    kBetweenStores,    // unless one of them can go
    kBetweenCalls,     // on `call_lines`, which lead to the two
    kAtEndOfLoop,      // `before` is in the next pass
    kWithinStatement,  // both are on one line, which has to be split
    kAroundInit,       // one of them initialises or invalidates an mbarrier
    kAfterGroupWait,
    kBeforeRefill,  // `before` issues a copy or a product that overwrites what `after` reads
    kBeforePeerAccess,
    kAfterPeerAccess,
    kAfterPeerCopy,  // and after the wait for it
  };

  Placement placement = kBetween;
  BarrierScope scope = BarrierScope::kBlock;
  Pc after = kNoPc;
  Pc before = kNoPc;
  std::array<u32, 2> call_lines{};
};

struct ChangeBarrier {
  enum Change : u8 {
    kWidenToBlock,
    kNarrowToWarp,
    kMoveOutOfBranch,
    kReachBeforeExit,
    kCountWholeWarps,
    kMatchCount,
    kUseOwnId,
    kWaitAtEarlierArrival,
    // The rest are for a cluster's barrier.
    kArriveBeforeWait,
    kWaitBetweenArrivals,
    kReachEquallyOften,
    kExecuteAsOneWarp,
  };

  Change change = kWidenToBlock;
  Pc at = kNoPc;
};

// Of a warp collective.
struct ChangeMask {
  enum Change : u8 { kNameBothLanes, kNameOwnGroup, kBallotBeforeBranch, kShuffleInAllLanes };

  Change change = kNameBothLanes;
  Pc at = kNoPc;
};

// A new fence beside an instruction, or else a release or an acquire on the instruction itself.
struct InsertFence {
  enum Placement : u8 {
    kAfterFlagRead,
    kBeforeFlagWrite,
    kAfterBarrierBeforeFlagWrite,  // the barrier is new too
    kInsideLock,                   // after `at`, and another before `unlock`
    kBeforeArrival,
    kAfterMbarrierWait,
    kAfterMbarrierInit,
  };

  Placement placement = kAfterFlagRead;
  lower::Scope scope = lower::Scope::kGpu;
  Pc at = kNoPc;
  Pc unlock = kNoPc;
};

struct InsertProxyFence {
  lower::Proxy proxy = lower::Proxy::kShared;
  Pc write = kNoPc;
  bool is_copy = false;  // the write is a `cp.async`, so the fence goes after the wait for it
  bool is_read = false;  // and not a write
};

// For a dependent launch, so that the access at `at` follows the kernels ahead of it.
struct WaitForPrimary {
  enum Change : u8 { kWaitBeforeAccess, kWaitInPrimary, kCompileForHopper };

  Change change = kWaitBeforeAccess;
  Pc at = kNoPc;
};

// So that an edge which orders only some accesses orders the one at `at`.
struct CompleteEdge {
  enum Change : u8 { kArriveAfterAccess, kUnrestrictFence, kUseClusterScope };

  Change change = kArriveAfterAccess;
  Pc at = kNoPc;
};

// To the cluster for an arrival or a wait, and otherwise to the device.
struct WidenScope {
  enum Target : u8 { kBothAtomics, kFlag, kFence, kArrival, kWait };

  Target target = kBothAtomics;
  Pc at = kNoPc;
};

struct ChangeAccess {
  enum Change : u8 {
    kAtomicUpdate,
    kAtomicUpdateOfWord,  // the access is narrower than any atomic
    kOneWriter,
    kAtomicLoad,
    kAtomicRef,  // in place of `volatile`, where the race is meant
    kRelaxedGuess,
    kAcquiringPoll,
    kCoherentLoad,  // in place of one through the read-only cache
  };

  Change change = kAtomicUpdate;
  Pc at = kNoPc;
};

// So that a wait for a group of copies or products ends the one at `issue` before `before`.
struct CoverByGroupWait {
  enum Change : u8 {
    kAddCommitAndWait,
    kAddAtExit,
    kCommitBeforeWait,
    kCommitLaterGroups,
    kLeaveFewerPending,
    kMoveWaitEarlier,
    kMoveBarrierAfterWait,
    kWaitForTarget,
    kArriveForCopies,  // on an mbarrier instead
  };

  Change change = kAddCommitAndWait;
  lower::Queue queue = lower::Queue::kCopies;
  Pc issue = kNoPc;
  Pc before = kNoPc;
  Pc wait = kNoPc;  // one that the program has
  u32 pending = 0;  // the groups that the wait may leave in flight
  bool frees_source_only = false;
  bool needs_barrier = false;  // after the wait, since another thread than the issuer relies on it
};

// So that an asynchronous operation is issued only after another thread's access.
struct DelayIssue {
  enum Change : u8 { kInsertBarrier, kMoveArrivalAfterAccess, kWaitForArrival };

  Change change = kInsertBarrier;
  const lower::Access* access = nullptr;
  Pc issue = kNoPc;
  Pc arrival = kNoPc;  // the other thread's last
};

struct ChangeMbarrierWait {
  enum Change : u8 {
    kAddBefore,
    kAddBetween,  // `at` and `other`, with an arrival
    kAddBeforeArrival,
    kAddBeforeNextCopy,
    kAddBeforeReset,
    kAddBeforeExit,  // on `mbarrier`, in the block that has it
    kRepeatTest,
    kWaitForEachPhase,
    kUseParityOfPhase,
    kKeepUpWithPhase,  // which the arrivals have left behind
  };

  Change change = kAddBefore;
  Pc at = kNoPc;
  Pc other = kNoPc;
  u32 phase = 0;
  MemoryLocation mbarrier;
};

// Of the arrivals and the bytes that end an mbarrier's phase.
struct ChangeMbarrierCount {
  enum Change : u8 {
    kInitialiseFirst,
    kInvalidateFirst,
    kRaiseCount,
    kMatchCount,  // `count`, which `init` gives it
    kFindSkippedArrival,
    kExpectBytes,
    kExpectBytesEarlier,
    kMatchBytes,
  };

  Change change = kInitialiseFirst;
  Pc at = kNoPc;  // where the fault shows
  Pc init = kNoPc;
  u32 count = 0;
};

// Of which threads execute an instruction, or when.
struct ChangeControlFlow {
  enum Change : u8 {
    kMoveAfterBranch,
    kMoveUnderLock,
    kLockOneLaneAtATime,
    kOrderLanesWithoutSpin,
    kTakeLocksInOrder,
    kIssueInWholeWarpgroup,
    kWaitInWholeWarpgroup,
  };

  Change change = kMoveAfterBranch;
  Pc at = kNoPc;
};

// Of the `setmaxnreg` instructions of a kernel.
enum class ChangeRegisters : u8 { kBalance, kFixDirection, kSetInWholeWarpgroup, kSynchroniseBetween };

// Some thread has to write what a spin reads.
struct SupplyWrite {
  MemoryLocation word;
};

// Write it before it is read.
struct Initialise {
  const machine::Object* object = nullptr;
};

// These are edits to the host's code or to the build.
enum class ChangeLaunch : u8 {
  kOrderStreams,
  kOrderStreamsWithoutSpin,
  kAddGraphEdge,
  kWaitOnHost,
  kKeepHostMemory,
  kShrinkOrSplitGrid,
  kLaunchCooperatively,
  kSizeDynamicShared,
  kRequireVolta,
  kGiveHostMoreTime,
};

// A part of <warpsan/sync.cuh> that does what the repairs before it do by hand.
enum class UsePrimitive : u8 {
  kAnyInBlock,
  kFlag,
  kGridBarrier,
  kLaunchResident,
  kMutex,
  kOrderedSection,
  kWarpExchange,
};

using Repair =
    std::variant<InsertBarrier, ChangeBarrier, ChangeMask, InsertFence, InsertProxyFence, WaitForPrimary,
                 CompleteEdge, WidenScope, ChangeAccess, CoverByGroupWait, DelayIssue, ChangeMbarrierWait,
                 ChangeMbarrierCount, ChangeControlFlow, ChangeRegisters, CoverTmemWork, ChangeAllocation,
                 SupplyWrite, Initialise, ChangeLaunch, UsePrimitive>;

}  // namespace warpsan::report::repair
