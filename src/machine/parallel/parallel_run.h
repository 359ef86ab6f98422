// A parallel attempt: runs a whole launch with its blocks on several host threads, or else is undone.
//
// Weak accesses go straight to memory. If no two of them race, their interleaving makes no difference, and
// the observer rejects the attempt if any might. Blocks synchronise through strong writes to global memory,
// so those get a fixed order: a kernel that has any runs in *rounds*, over a window of blocks whose size
// depends only on the launch. In a round each warp runs up to its next such write, and then the writes take
// effect in the order of the window's slots.
//
// Invariants: neither the result nor whether the attempt succeeds depends on the number or the speed of the
// workers. An attempt that fails leaves memory and its definedness as they were.
//
// It errs towards failing, which costs only time. Whatever is rare, and hard to order or to undo, ends it:
// hangs, failures, locks, printf, the heap, and blocks that mostly wait. The launch then runs serially.
#pragma once

#include "machine/parallel/events.h"
#include "machine/state.h"

namespace warpsan::machine {

struct ParallelConfig {
  u64 capacity = 0;  // of the device, in blocks
  u64 cycles = 0;    // when the first block starts
  // Is told now and then how many blocks have ended.
  std::function<void(u64)> progress;
};

// Whether the launch is large enough to gain, and can be tried at all.
bool is_worth_running_in_parallel(const Launch& launch, u32 fewest_blocks);
// Returns whether it has run to its end.
bool run_in_parallel(Launch& launch, const ParallelConfig& config, ParallelObserver& observer);

}  // namespace warpsan::machine
