// Edges that order only some accesses. What passes through one is put under a tag, which it keeps along all
// later edges. Each also shows that the accesses have been executed.
//
// The end of a copy orders the loads before its issue, and of the stores only those to the words that the
// copy has touched. A fence with `.sync_restrict` orders shared memory. Between two blocks, an arrival or a
// wait of block scope orders loads and shared memory, for which hardware has no cache to flush. So does a
// `tcgen05.commit`, for the shared memory of the whole cluster.
#pragma once

#include "order/block_order.h"

namespace warpsan::order {

// Whose shared memory an edge orders: a release reaches its own block's, and an acquire any in the cluster.
enum class Side : u8 { kRelease, kAcquire };

inline Tag tag_for_shared_memory(const BlockOrder& order, u32 block_slot) {
  return tag_for_rank(block_slot % order.record().owner->launch->cluster_size());
}

// What these pass on of a clock. The lanes at `where` are at that side of the edge.
Clock through_copy(const Clock& clock);
Clock through_restricted_fence(const Clock& clock, const BlockOrder& order, const Where& where, Side side);
Clock through_block_scope(const Clock& clock, const BlockOrder& order, const Where& where, Side side);
Clock through_commit(const Clock& clock, const BlockOrder& order, const Where& where);

// All that a clock orders in shared memory, in whichever way, under this tag.
Clock put_shared_under(const Clock& clock, const BlockOrder& order, Tag tag);

}  // namespace warpsan::order
