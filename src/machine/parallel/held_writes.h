// Strong writes to global memory, while blocks run side by side. The warp is held, and the write takes effect
// between two rounds, in the order of the blocks.
#pragma once

#include "machine/parallel/hand.h"

namespace warpsan::machine {

// Takes the place of the usual handler of a store or an atomic that is strong, and may be in global memory.
Handler* holding_handler(VectorTarget target);
// Between rounds. A write that is too unusual to be made of requests is executed by `hand`.
void serve_held_writes(Hand& hand, Cta& cta, Outbox& outbox);
// In the next round: gives the warps their results, and lets them go.
void finish_held_writes(Hand& hand, Cta& cta, Outbox& outbox);

}  // namespace warpsan::machine
