// The calling thread's stack of contexts, whose top is its current context. CUDA Driver API, "Context
// Management". A context that ends stays on the stacks that hold it.
#pragma once

#include "cuda/system.h"

namespace warpsan::cuda {

// Null if the stack is empty.
Context* current_context();
void push_context(Context& context);
// Returns what was current.
Context* pop_context();
// Replaces the top.
void set_current_context(Context& context);

// The current context, or the error that a driver call gets for lack of one that is active.
StatusOr<Context*> context_for_driver();
// The current context, or else a primary one, which becomes current. The runtime activates a primary context.
StatusOr<Context*> context_for_runtime(System& system);
// The device of the current context, or else the first.
Device& current_device(System& system);

}  // namespace warpsan::cuda
