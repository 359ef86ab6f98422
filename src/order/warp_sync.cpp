#include "order/warp_sync.h"

#include "order/fences.h"

namespace warpsan::order {
namespace {

void share_acquired_at_fences(WarpOrder& warp, LaneMask lanes) {
  Clock pooled;
  for (const u32 lane : EachLane(warp.has_acquired ? lanes : 0))
    pooled.join(warp.threads[lane].acquired_at_fence);
  for (const u32 lane : EachLane(pooled.is_empty() ? 0 : lanes)) {
    warp.threads[lane].acquired.join(pooled);
    warp.threads[lane].acquired_at_fence.join(pooled);
  }
}

}  // namespace

void ran_together(BlockOrder& order, const Where& where) {
  WarpOrder& warp = order.warp(where.warp);
  const bool is_whole = warp.is_whole(where.lanes);
  // A fence on one side of a branch takes effect for the others when they rejoin, and they pass it on.
  const LaneMask fenced =
      where.lanes & lanes_where([&](u32 lane) { return warp.fence_times[lane] > warp.all.watermark(); });
  if (fenced != 0 || !warp.all.is_uniform()) {
    Lanes row = warp.all.pooled(where.lanes);
    for (const u32 lane : EachLane(fenced)) row[lane] = std::max(row[lane], warp.fence_times[lane]);
    warp.all.teach(where.lanes, row);
    if (is_whole) warp.fence_times = {};
    share_acquired_at_fences(warp, where.lanes);
  }
  warp.executed.meet(where.lanes, order.tick(warp), is_whole);
}

void meet_in_lockstep(BlockOrder& order, const Where& where) {
  ran_together(order, where);
  WarpOrder& warp = order.warp(where.warp);
  const LaneMask lanes = where.lanes;
  if (warp.is_whole(lanes)) {
    warp.all.set_watermark(warp.time);
  } else {
    warp.all.teach(lanes, warp.executed.pooled(lanes));
    warp.all.share(lanes);
    blend(warp.fence_times, broadcast(warp.time), lanes);
  }
  warp.pool_acquired(lanes);
  for (const u32 lane : EachLane(warp.has_acquired ? lanes : 0))
    warp.threads[lane].acquired_at_fence = warp.threads[lane].acquired;
}

void on_collective(BlockOrder& order, const Where& where, bool is_warp_barrier) {
  WarpOrder& warp = order.warp(where.warp);
  if (is_warp_barrier && order.has_idioms() && !warp.threads.empty())
    carry_fences(order, where.warp, where.lanes);
  if (order.is_lockstep()) return meet_in_lockstep(order, where);

  const Time now = order.tick(warp);
  (is_warp_barrier ? warp.warp_barrier : warp.collective) = {now, where.pc, where.lanes};
  if (!is_warp_barrier && !order.has_idioms()) return;
  const bool is_whole = warp.is_whole(where.lanes);
  if (is_warp_barrier) warp.all.meet(where.lanes, now, is_whole);
  warp.loads.meet(where.lanes, now, is_whole);
  warp.pool_acquired(where.lanes);
}

void on_exit(BlockOrder& order, const Where& where) {
  if (order.is_lockstep()) ran_together(order, where);
  WarpOrder& warp = order.warp(where.warp);
  warp.live &= ~where.lanes;
  // No later barrier carries these lanes' part in a fence of the whole warp.
  if (warp.to_carry.narrow.is_empty()) return;
  warp.to_carry = {};
  warp.fenced_apart |= warp.live;
}

}  // namespace warpsan::order
