// Runs a whole launch with its blocks on several host threads, or else leaves no trace of having tried.
//
// Weak accesses go straight to memory. If no two of them race, their interleaving makes no difference; and
// the observer objects to any that might. Strong writes to global memory are what blocks talk through, so
// those get a fixed order: a kernel that has any runs in *rounds*, over a window of blocks whose size depends
// only on the launch. In a round each warp runs up to its next such write, and then the writes take effect in
// the order of the slots. So neither the result nor whether the attempt succeeds depends on the workers.
//
// Whatever is rare, and hard to keep in order or to undo, ends the attempt: hangs, failures, locks, printf,
// the heap. The launch is then run serially, from memory as it was.
#pragma once

#include "machine/state.h"

namespace warpsan::machine {

// Watches one block at a time, on whichever worker is running it.
class ClusterObserver {
 public:
  virtual ~ClusterObserver() = default;

  // Before the block is run on. Blocks take their turns in the order of `turn`, and side by side where that
  // is equal. No other is running if `is_alone`.
  virtual Observer& enter(u32 worker, u64 turn, bool is_alone) = 0;
  // Returns whether the attempt may go on.
  virtual bool leave() = 0;
};

class ParallelObserver {
 public:
  virtual ~ParallelObserver() = default;

  // Any worker may call this, and may destroy the result.
  virtual std::unique_ptr<ClusterObserver> new_cluster_observer() = 0;
  // All blocks have ended, and all cluster contexts are gone. Returns whether the run stands.
  virtual bool accept() = 0;
};

struct ParallelTerms {
  u64 capacity = 0;  // of the device, in blocks
  u64 cycles = 0;    // when the first block starts
  // Is told now and then how many blocks have ended.
  std::function<void(u64)> progress;
};

// Whether the launch is large enough to gain, and can be tried at all.
bool is_worth_running_in_parallel(const Launch& launch, u32 fewest_blocks);
// Returns whether it has run to its end.
bool run_in_parallel(Launch& launch, const ParallelTerms& terms, ParallelObserver& observer);

}  // namespace warpsan::machine
