// What the times in one region's shadow mean, at present.
#pragma once

#include "check/trace/warp_access.h"

namespace warpsan::check {

struct EpochView {
  const EpochTable& epochs;
  // Set for shared memory that no other block can reach. Its times are that block's own.
  const BlockOrder* private_to = nullptr;
  // An access before this time is dead: it precedes everything still to come.
  Time dead_watermark = 0;
  bool is_shared = false;

  // For a time that is not dead.
  const BlockRecord& block_at(Time time) const {
    return private_to != nullptr ? private_to->record() : epochs.block_at(time);
  }

  // A barrier does not wait for an asynchronous operation, so in its own block one can outlive its time.
  bool is_dead(const AsyncOp& async_op) const {
    if (private_to == nullptr) return async_op.issued < dead_watermark;
    return async_op.block.get() != &private_to->record() ||
           (async_op.issued < dead_watermark && async_op.is_over_for_block(*private_to));
  }
  bool is_dead(const RangeAccess& range) const {
    return range.async_op != nullptr ? is_dead(*range.async_op) : range.time() < dead_watermark;
  }
};

}  // namespace warpsan::check
