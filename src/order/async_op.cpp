#include "order/async_op.h"

namespace warpsan::order {

bool AsyncOp::is_over_for_warp(const BlockOrder& order, u32 warp, Tag tag) const {
  const auto known = [&](u64 other) { return order.known_to_warp(tagged(other, tag), warp); };
  if (agent != 0) return known(agent) > ticket;
  if (open == 0 && block->departures.empty()) {
    const bool is_own_block = tag == Tag::kNone && block.get() == &order.record();
    if ((is_own_block && last_end < order.last_barrier().time) || last_end < known(block->block_agent()) ||
        last_end < known(block->warp_agent(where.warp, Reach::kAll))) {
      return true;
    }
  }
  return is_small_copy() && known(block->warp_copies_agent(where.warp)) > issued;
}

bool AsyncOp::is_over_for_block(const BlockOrder& order) const {
  if (agent != 0) return order.known_to_block(agent) > ticket;
  return (open == 0 && last_end < order.watermark(false)) ||
         (is_small_copy() && order.known_to_block(block->warp_copies_agent(where.warp)) > issued);
}

}  // namespace warpsan::order
