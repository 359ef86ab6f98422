// The order of `tcgen05` operations. PTX ISA, "Memory Consistency Model for 5th generation of TensorCore
// operations"; docs/blackwell.md has the rules, and where they depart from it.
//
// Each operation has an agent, and a ticket that counts that agent's operations. A wait or a commit puts the
// agent into a clock, past the tickets that it covers. An end is a fact of execution and needs no cache to be
// flushed, so any edge passes it on, even a relaxed one.
//
// In tensor memory, an operation may also follow one that has not ended, if the two are *pipelined*.
#pragma once

#include "order/async_op.h"

namespace warpsan::order {

// One side of a conflict in tensor memory.
struct TmemAccess {
  const AsyncOp& async_op;
  bool writes = false;
};

// Whether two such instructions execute in the order of their issue.
bool form_pipeline(TmemAccess earlier, TmemAccess later);

// Whether the later follows the earlier even if that has not ended. `issuer` is the later one's.
bool is_pipelined_behind(TmemAccess earlier, TmemAccess later, const Viewer& issuer);

// The two halves of `tcgen05.fence`, for flags in memory. They do as an ordinary fence does, but only for
// what is known of the `tcgen05` operations of these blocks.
void release_tmem_work(BlockOrder& order, const Where& where, std::span<const BlockRecord* const> cluster);
void acquire_tmem_work(BlockOrder& order, const Where& where, std::span<const BlockRecord* const> cluster);

}  // namespace warpsan::order
