// The kinds of race. check/race.h says which of them are errors.
#pragma once

#include "support/integers.h"

namespace warpsan::report {

// What it means that two accesses are unordered. docs/rulebook.md and docs/async.md give the rule for each.
enum class Conflict : u8 {
  kNone,
  // Errors.
  kOrdinary,
  kNarrowScope,     // both are strong, but a scope leaves the other thread out
  kSteering,        // a volatile read decides whether a barrier is executed
  kReadOnlyCache,   // ordered, but read through a cache that does not see the write
  kStaleLine,       // ordered only by acquiring without a fence, and read from a line that the L1 cache had
  kVolatileData,    // a volatile read is used as data
  kVolatileWrites,  // of different values
  kVolatileOverAtomic,  // a volatile write meets an atomic's in shared memory
  kUnfencedShared,      // ordered, but with no proxy fence between a write and an asynchronous read
  kUnfencedGlobal,      // the same in global memory
  kUnfencedMap,         // and for a tensor map
  kUnfencedLoad,        // and between a read and a bulk copy that overwrites its bytes
  kUnfencedStore,       // the same for a write
  kUnpolled,            // host code meets a kernel's strong write, and does not poll the word
  // Notes.
  kVolatilePeek,   // a volatile read of global memory is used as data, while atomics update it
  kStopFlag,       // a volatile read decides only whether its thread skips the rest of its work
  kStoppedByCopy,  // a copy or a memset of one word meets a poll by a launch that was already running
  kSameValue,
  kOverwritten,  // of two operations' writes, one is overwritten before anything reads it
  kGuess,        // a read is the first guess for an atomic
  kMixedSize,
  kHandedOver,        // the read was used before a signal that the writer waited for
  kUnfencedCopy,      // no proxy fence lies between a `cp.async` and an asynchronous read
  kUnfencedTarget,    // kUnfencedStore, but a read or a barrier has come after the write
  kUnfencedUsedLoad,  // kUnfencedLoad, but a store or a product had needed the value in time
  kUnawaitedLoad,     // no wait follows a `tcgen05.ld`, but the same holds
};

inline bool lacks_proxy_fence(Conflict conflict) {
  return conflict == Conflict::kUnfencedShared || conflict == Conflict::kUnfencedGlobal ||
         conflict == Conflict::kUnfencedMap || conflict == Conflict::kUnfencedCopy ||
         conflict == Conflict::kUnfencedTarget || conflict == Conflict::kUnfencedLoad ||
         conflict == Conflict::kUnfencedStore || conflict == Conflict::kUnfencedUsedLoad;
}

// The smallest thing that both sides of a race belong to.
enum class Relation : u8 { kThread, kWarp, kBlock, kLaunch, kDevice };

}  // namespace warpsan::report
