// Strong writes to global memory in a parallel attempt. The warp stops at the write, which is deferred until
// the end of the round and then takes effect in a fixed order.
//
// Invariants: a warp has at most one deferred write, and does not move until it has the result. Global memory
// that strong writes touch does not change during a round, so every worker reads the same values from it.
#pragma once

#include "machine/parallel/worker.h"

namespace warpsan::machine {

// Takes the place of the usual handler of a store or an atomic that is strong, and may be in global memory.
Handler* deferring_handler(VectorTarget target);
// Between rounds.
void execute_whole_operations(Worker& worker, Cta& cta, const Outbox& outbox);
// In the next round: gives the warps their results, and lets them go.
void finish_deferred_writes(Worker& worker, Cta& cta, Outbox& outbox);

}  // namespace warpsan::machine
