// An access with its agent, as one side of a race: a thread's access, one lane's part in an asynchronous
// operation, a copy or memset by the host, or host code.
#pragma once

#include "order/async_op.h"

namespace warpsan::order {

struct Party {
  const OperationRecord* owner = nullptr;
  const BlockRecord* block = nullptr;     // null for a copy, a memset or host code
  Stamp stamp;                            // its time and thread; of the issue, for an asynchronous operation
  const lower::Access* access = nullptr;  // null unless it is a thread's access
  const AsyncOp* async_op = nullptr;      // null unless it is an asynchronous operation
  bool writes = false;

  static Party thread(const BlockRecord& block, Stamp stamp, const lower::Access& access, bool writes) {
    return {block.owner.get(), &block, stamp, &access, nullptr, writes};
  }
  static Party async(const AsyncOp& async_op, u32 lane, bool writes) {
    return {async_op.block->owner.get(),
            async_op.block.get(),
            async_op.issue_stamp(lane),
            nullptr,
            &async_op,
            writes};
  }
  static Party host_call(const OperationRecord& owner, bool writes) {
    return {.owner = &owner, .writes = writes};
  }

  bool is_host_call() const { return block == nullptr; }
  bool is_host_code() const { return owner->operation.host_code != 0; }
  bool is_store() const { return access != nullptr && access->kind == lower::Access::Kind::kStore; }
  bool is_atomic() const { return access != nullptr && access->kind == lower::Access::Kind::kAtomic; }

  // These are not for a host call.
  const LaunchInfo& launch() const { return *owner->launch; }
  u32 warp() const { return stamp.thread / kWarpSize; }
  u32 lane() const { return stamp.thread % kWarpSize; }
  Pc pc() const { return async_op != nullptr ? async_op->where.pc : access->pc; }
  // It names the block by its index only, and has no slot.
  Where where() const {
    return {.warp = warp(), .block = block->index, .pc = pc(), .lanes = lane_bit(lane())};
  }
};

}  // namespace warpsan::order
