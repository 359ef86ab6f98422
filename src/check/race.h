// A race: two conflicting accesses that nothing orders, whichever agents made them.
#pragma once

#include "check/finding_key.h"
#include "check/vocabulary.h"

namespace warpsan::check {

struct AsyncOp;
struct AsyncState;

// What it means that two accesses are unordered. docs/rulebook.md and docs/async.md give the rule for each.
enum class Conflict : u8 {
  kNone,
  // Errors.
  kOrdinary,
  kNarrowScope,     // both are strong, but a scope leaves the other thread out
  kSteering,        // a volatile read decides whether a barrier is executed
  kReadOnlyCache,   // ordered, but read through a cache that does not see the write
  kVolatileData,    // a volatile read is used as data
  kUnfencedShared,  // ordered, but with no proxy fence between a write and an asynchronous read
  kUnfencedGlobal,  // the same in global memory
  kUnfencedMap,     // and for a tensor map
  // Notes.
  kVolatileSameValue,
  kVolatileWrites,
  kVolatileHint,  // a volatile read only decides a branch or an address
  kSameValue,
  kOverwritten,  // of two operations' writes, one is overwritten before anything reads it
  kGuess,        // a plain read is the first guess for an atomic
  kMixedSize,
  kHandedOver,      // the read was used before a signal that the writer waited for
  kUnfencedCopy,    // no proxy fence lies between a `cp.async` and an asynchronous read
  kUnfencedTarget,  // or between a write and a bulk copy that overwrites it
};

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

// The smallest thing that both sides belong to.
enum class Relation : u8 { kThread, kWarp, kBlock, kLaunch, kDevice };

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
