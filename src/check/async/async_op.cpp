#include "check/async/async_op.h"

namespace warpsan::check {

bool AsyncOp::has_ended_for(const Viewer& viewer, u32 lane, bool is_target, Tag tag) const {
  if (agent != 0 && viewer.knows(order::tagged(agent, tag), ticket)) return true;
  const auto follows_wait = [&](u32 issuer) {
    const Time waited = is_target ? ended[issuer] : freed[issuer];
    return waited != 0 && viewer.follows(*block, {waited, where.warp * kWarpSize + issuer}, false, tag);
  };
  if (holds_for_all(issuers(lane), follows_wait)) return true;
  const u32 thread = where.warp * kWarpSize + lane;
  return is_small_copy() && (viewer.knows(order::tagged(block->warp_copies_agent(where.warp), tag), issued) ||
                             viewer.knows(order::tagged(block->thread_copies_agent(thread), tag), issued));
}

bool AsyncOp::is_over_for_warp(const BlockOrder& order, u32 warp, Tag tag) const {
  const auto known = [&](u64 other) { return order.known_to_warp(order::tagged(other, tag), warp); };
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

}  // namespace warpsan::check
