// The causes and repairs of faults with `tcgen05` instructions.
#pragma once

#include "machine/tmem/events.h"
#include "report/diagnosis/places.h"

namespace warpsan::report::cause {

// What the two sides of a race in tensor memory span.
struct TmemColumns {
  machine::Columns earlier;
  machine::Columns later;
};

// The earlier side is a `tcgen05` operation that has not ended for the later side.
struct TmemCause {
  enum Kind : u8 {
    kNoWait,
    kWaitNotAwaited,  // the one `at`
    kNoCommit,
    kCommitted,  // `at`; a PhaseCause follows
    kNoPipeline,
    kIssueNotFenced,
    kAllocationNotAwaited,
  };

  Kind kind = kNoWait;
  Pc at = kNoPc;
};

// An allocation waits for columns that nobody frees, or a block for the other of its pair.
struct StuckAllocation {
  machine::Wait wait;
};

}  // namespace warpsan::report::cause

namespace warpsan::report::repair {

// So that the operation at `issue` has ended before `before`.
struct CoverTmemWork {
  enum Change : u8 {
    kWaitBetween,
    kWaitBeforeSignal,
    kSignalAfterWait,  // the one at `wait`
    kCommitAndWait,
    kFenceIssue,
    kAwaitAllocation,
    kAwaitResultFirst,  // the other way round: the load at `issue` is to follow `before`
  };

  Change change = kWaitBetween;
  Pc issue = kNoPc;
  Pc before = kNoPc;
  Pc wait = kNoPc;
};

// Of how tensor memory is allocated, addressed and freed.
enum class ChangeAllocation : u8 {
  kStayInside,
  kFreeLater,
  kUseOwnQuarter,
  kFreeAsAllocated,
  kRoundCount,
  kAgreeInWarp,
  kUseWholeWarp,
  kRelinquishLater,
  kLargestFirst,
  kFreeBeforeExit,
  kFreeFirst,
  kLaunchInPairs,
  kAwaitPeer,
  kUseOneGroup,
  kAgreeInPair,
};

}  // namespace warpsan::report::repair
