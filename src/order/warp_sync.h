// The edges within a warp: `__syncwarp`, the other collectives, and lockstep execution.
#pragma once

#include "order/block_order.h"

namespace warpsan::order {

void on_collective(BlockOrder& order, const Where& where, bool is_warp_barrier);
void on_exit(BlockOrder& order, const Where& where);

// These two are for lockstep only. Lanes that run together are ordered between two strong accesses.
void ran_together(BlockOrder& order, const Where& where);
// The compiler may not move any access across a fence, a collective or a barrier.
void meet_in_lockstep(BlockOrder& order, const Where& where);

// Before each access is checked.
inline void before_access(BlockOrder& order, const machine::AccessEvent& event) {
  order.warp(event.where.warp).touched[event.region->is_private() ? 0 : 1] |= event.where.lanes;
  if (order.is_lockstep() && event.access->is_strong()) ran_together(order, event.where);
}

}  // namespace warpsan::order
