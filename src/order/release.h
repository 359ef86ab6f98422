// The edges that strong writes and reads give, through the clock that each word publishes.
#pragma once

#include "order/block_order.h"
#include "order/sync_clock.h"

namespace warpsan::order {

// Whether the event can release, acquire, or replace what a word publishes.
bool synchronises(const BlockOrder& order, const machine::AccessEvent& event, const SyncClocks& sync_clocks);
// These two come after the access has been checked.
void synchronise(BlockOrder& order, const machine::AccessEvent& event, SyncClocks& sync_clocks);
void after_strong_access(BlockOrder& order, const machine::AccessEvent& event);

}  // namespace warpsan::order
