// Fences. One acquires what its thread's earlier strong reads have seen, and releases through its later
// strong writes. By a well-known idiom it is also *carried* across a barrier, to serve another thread's
// write.
#pragma once

#include "order/block_order.h"

namespace warpsan::order {

void on_fence(BlockOrder& order, const Where& where, lower::Fence fence);

// What a strong write by the lane releases, less the fences that its whole warp carries.
Released fences_of(BlockOrder& order, u32 warp, u32 lane);
// What the warp's live lanes take to a barrier.
Released fences_to_carry(BlockOrder& order, u32 warp);
// These lanes have met at a barrier.
void carry_fences(BlockOrder& order, u32 warp, LaneMask lanes);

// What the lanes' fences of that scope have released.
Clock fenced_for(BlockOrder& order, const Where& where, lower::Scope scope);

// The two halves of a relaxed signal through an mbarrier or a cluster's barrier. The lanes pass on their
// fences of that scope, and that they have run. What they are given counts from their next acquire fence of
// that scope on.
Clock give_relaxed(BlockOrder& order, const Where& where, lower::Scope scope);
void take_at_next_fence(BlockOrder& order, const Where& where, const Clock& clock, lower::Scope scope);

}  // namespace warpsan::order
