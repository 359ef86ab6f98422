// Strong writes to global memory, while blocks run side by side. The warp is held, and the write takes effect
// between two rounds, in a fixed order.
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
