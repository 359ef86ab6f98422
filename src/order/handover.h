// In-place algorithms with a look-back, such as CUB's selection, let a block overwrite input that another has
// loaded, with only relaxed flags between them. That gives no order, so it has clocks of its own. They map a
// block to its last barrier before a signal, and pass from a strong write to the polls that read it.
#pragma once

#include "order/block_order.h"

namespace warpsan::order {

inline bool may_hand_over(const BlockOrder& order, const machine::AccessEvent& event) {
  return order.record().owner->launch->program->has_consumed_loads &&
         event.access->scope == lower::Scope::kGpu && !event.region->is_shared();
}

// For a strong write by the warp. `handed` is the word's.
void hand_over(BlockOrder& order, u32 warp, PublishedClock& handed);
// Whether the load was consumed before a signal that reached this block before a barrier.
bool has_taken_over(const BlockOrder& order, const BlockRecord& loader, Stamp stamp);

}  // namespace warpsan::order
