#include "order/viewpoint.h"

#include "order/tmem_order.h"

namespace warpsan::order {

bool Viewpoint::follows(const OperationRecord& earlier) const {
  if (awaited != nullptr)
    return earlier.is_settled || earlier.operation.index < awaited->at(earlier.operation.stream);
  if (order == nullptr)
    return &earlier == owner || earlier.precedes(*owner) || earlier.is_known_to(owner->known);
  return &earlier != owner &&
         holds_for_all(lanes, [&](u32 lane) { return order->knows(earlier, warp, lane); });
}

bool Viewpoint::follows(const Party& earlier, bool are_both_strong) const {
  if (earlier.is_host_call()) return follows(*earlier.owner);
  if (earlier.async_op == nullptr && order != nullptr) {
    return holds_for_all(lanes, [&](u32 lane) {
      return order->precedes(*earlier.block, earlier.stamp, !earlier.writes, warp, lane, are_both_strong) ||
             Viewer{*order, warp, lane, region}.follows_in_shared(*earlier.block, earlier.stamp,
                                                                  !earlier.writes);
    });
  }
  if (follows(*earlier.owner)) return true;
  if (awaited != nullptr) return false;
  if (earlier.async_op == nullptr)
    return earlier.block->is_known_to(owner->known, earlier.stamp, !earlier.writes);
  if (order == nullptr)
    return earlier.async_op->has_ended_for(ClockViewer{owner->known}, earlier.lane(), earlier.writes);
  if (tmem_op != nullptr &&
      is_pipelined_behind({*earlier.async_op, earlier.writes}, {*tmem_op, tmem_op_writes},
                          {*order, warp, first_lane(lanes)}))
    return true;
  return holds_for_all(lanes, [&](u32 lane) {
    return earlier.async_op->has_ended_for(Viewer{*order, warp, lane, region}, earlier.lane(),
                                           earlier.writes);
  });
}

bool Viewpoint::follows_under(Tag tag, const Party& earlier) const {
  if (earlier.is_host_call() || awaited != nullptr) return false;
  const auto follows_it = [&](const auto& viewer) {
    if (earlier.async_op == nullptr)
      return viewer.follows(*earlier.block, earlier.stamp, !earlier.writes, tag);
    return earlier.async_op->has_ended_for(viewer, earlier.lane(), earlier.writes, tag);
  };
  if (order == nullptr) return follows_it(ClockViewer{owner->known});
  return holds_for_all(lanes, [&](u32 lane) { return follows_it(Viewer{*order, warp, lane}); });
}

}  // namespace warpsan::order
