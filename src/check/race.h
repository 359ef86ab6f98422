// A race: two conflicting accesses that nothing orders, whichever agents made them.
#pragma once

#include "check/finding_key.h"
#include "check/vocabulary.h"
#include "report/diagnosis/conflict.h"

namespace warpsan::check {

struct AsyncOp;
struct AsyncState;

using report::Conflict;
using report::Relation;

// The one table of severities.
bool is_error(Conflict conflict);

// One side of a race: a thread's access, one lane's part in an asynchronous operation, or a copy or memset by
// the host.
struct Party {
  const OperationRecord* owner = nullptr;
  const BlockRecord* block = nullptr;     // null for a copy or memset by the host
  Stamp stamp;                            // its time and thread; of the issue, for an asynchronous operation
  const lower::Access* access = nullptr;  // null unless it is a thread's access
  const AsyncOp* async_op = nullptr;      // null unless it is an asynchronous operation
  bool writes = false;

  static Party thread(const BlockRecord& block, Stamp stamp, const lower::Access& access, bool writes) {
    return {block.owner.get(), &block, stamp, &access, nullptr, writes};
  }
  static Party async(const AsyncOp& async_op, u32 lane, bool writes);
  static Party host_call(const OperationRecord& owner, bool writes) {
    return {.owner = &owner, .writes = writes};
  }

  bool is_host_call() const { return block == nullptr; }
  bool is_store() const { return access != nullptr && access->kind == lower::Access::Kind::kStore; }
  bool is_atomic() const { return access != nullptr && access->kind == lower::Access::Kind::kAtomic; }

  // These are not for a host call.
  const LaunchInfo& launch() const { return *owner->launch; }
  u32 warp() const { return stamp.thread / kWarpSize; }
  u32 lane() const { return stamp.thread % kWarpSize; }
  Pc pc() const;
  // It names the block by its index only, and has no slot.
  Where where() const {
    return {.warp = warp(), .block = block->index, .pc = pc(), .lanes = lane_bit(lane())};
  }
};

// It points into the checkers' state, and so is valid only until the next event.
struct Race {
  Party earlier;
  Party later;
  Conflict conflict = Conflict::kOrdinary;
  const machine::Region* region = nullptr;
  u32 offset = 0;
  // Of the later side. It may be null if the two belong to different operations.
  const BlockOrder* order = nullptr;
  // It may be null if neither side is an asynchronous operation.
  const AsyncState* async = nullptr;

  Relation relation() const;
  // Whether it is between an asynchronous operation and anything else of the same launch.
  bool is_async() const {
    return earlier.owner == later.owner && (earlier.async_op != nullptr || later.async_op != nullptr);
  }
  // Races with equal keys are repeats of one finding.
  FindingKey key() const;
  // Of the races between two source lines, the one with the highest rank is shown.
  u32 rank() const;
};

}  // namespace warpsan::check
