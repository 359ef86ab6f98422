// Happens-before, as one agent sees it at present.
//
// An agent is whatever can touch memory or wait for it: a thread, an asynchronous operation, a copy or
// memset, or the host. A new kind needs a way to be the earlier side, in Party, and the later side, here.
#pragma once

#include "order/party.h"

namespace warpsan::order {

struct Viewpoint {
  const OperationRecord* owner = nullptr;  // null for the host
  // Every access before this time precedes it, but for an asynchronous one to shared memory.
  Time watermark = 0;
  // For threads, and for the asynchronous operations that they issue. Each of the lanes has to follow.
  const BlockOrder* order = nullptr;
  u32 warp = 0;
  LaneMask lanes = 0;
  const machine::Region* region = nullptr;  // that they touch
  const StreamClock* awaited = nullptr;     // by the host
  // For an operation in tensor memory, which may follow some that its issuer does not.
  const AsyncOp* tmem_op = nullptr;
  bool tmem_op_writes = false;

  static Viewpoint threads(const BlockOrder& order, const machine::Region& region, u32 warp, LaneMask lanes) {
    const OperationRecord& launch = *order.record().owner;
    return {&launch, region.is_shared() ? order.shared_watermark() : launch.watermark, &order, warp, lanes,
            &region};
  }
  static Viewpoint host_call(const OperationRecord& call) { return {&call, call.watermark}; }
  static Viewpoint host(const StreamClock& awaited) { return {.awaited = &awaited}; }

  // Whether all of another operation precedes it.
  bool follows(const OperationRecord& earlier) const;
  // In lockstep, two strong accesses keep the order in which the warp executes them.
  bool follows(const Party& earlier, bool are_both_strong = false) const;
  // Whether a partial edge of that kind leads from it.
  bool follows_under(Tag tag, const Party& earlier) const;
};

}  // namespace warpsan::order
