// The faults of the kind `data-race`.
#pragma once

#include <vector>

#include "report/diagnosis/conflict.h"
#include "report/diagnosis/race_causes.h"

namespace warpsan::report::fault {

struct RaceSide {
  const order::Operation* operation = nullptr;
  const LaunchInfo* launch = nullptr;     // null for a copy, a memset or host code
  const lower::Access* access = nullptr;  // null for that, and for an asynchronous operation
  Where where;                            // one lane
  LaneMask issuers = 0;                   // that lane; or for a product, all those of its warp
  bool writes = false;

  bool is_host_call() const { return launch == nullptr; }
  bool is_host_code() const { return operation != nullptr && operation->host_code != 0; }
  bool is_async_op() const { return launch != nullptr && access == nullptr; }
};

// One of the two accesses of a race, or a synchronisation that one of their threads executed.
struct RaceEvent {
  enum Kind : u8 {
    kEarlierAccess,
    kLaterAccess,
    kBlockBarrier,
    kPartialBarrier,  // of a warp, or a named one
    kWaitAtBarrier,
    kMbarrier,
    kFence,
    kFlagWrite,
    kFlagRead,
  };

  Kind kind = kEarlierAccess;
  Where where;
  bool is_by_block = false;  // nothing more is known of who executed it
  const machine::Object* flag = nullptr;
};

struct DataRace {
  RaceSide earlier;
  RaceSide later;
  Conflict conflict = Conflict::kOrdinary;
  Relation relation = Relation::kThread;
  MemoryLocation location;
  std::vector<cause::RaceCause> causes;
  std::vector<RaceEvent> timeline;  // in order; only for two threads of one launch
};

// An accumulator is read while a product may still be writing it.
struct EarlyAccumulatorRead {
  Where read;
  Where product;
  std::vector<cause::RaceCause> causes;
};

}  // namespace warpsan::report::fault
