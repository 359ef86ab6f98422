// The edges that barriers, collectives, fences and lockstep execution give.
#include "order/block_order.h"

namespace warpsan::order {

void BlockOrder::exited(const Where& where) {
  if (is_lockstep_) ran_together(where);
  WarpOrder& warp = warps_[where.warp];
  warp.live &= ~where.lanes;
  // No later barrier carries these lanes' part in a fence of the whole warp.
  if (warp.to_carry.narrow.is_empty()) return;
  warp.to_carry = {};
  warp.fenced_apart |= warp.live;
}

void BlockOrder::pool_acquired(WarpOrder& warp, LaneMask lanes) {
  if (!warp.has_acquired) return;
  Clock pooled;
  for (const u32 lane : EachLane(lanes)) pooled.join(warp.threads[lane].acquired);
  const bool is_everyone = (warp.live & ~lanes) == 0;
  if (is_everyone) warp.acquired.join(pooled);
  for (const u32 lane : EachLane(lanes)) warp.threads[lane].acquired = is_everyone ? Clock() : pooled;
  warp.has_acquired = !is_everyone;
}

void BlockOrder::share_acquired_at_fences(WarpOrder& warp, LaneMask fenced, LaneMask lanes) {
  Clock pooled;
  for (const u32 lane : EachLane(warp.has_acquired ? fenced : 0))
    pooled.join(warp.threads[lane].acquired_at_fence);
  for (const u32 lane : EachLane(pooled.is_empty() ? 0 : lanes)) {
    warp.threads[lane].acquired.join(pooled);
    warp.threads[lane].acquired_at_fence.join(pooled);
  }
}

void BlockOrder::ran_together(const Where& where) {
  WarpOrder& warp = warps_[where.warp];
  const bool is_whole = warp.is_whole(where.lanes);
  // A fence on one side of a branch takes effect for the others when they rejoin.
  const LaneMask fenced =
      where.lanes & lanes_where([&](u32 lane) { return warp.fence_times[lane] > warp.all.watermark(); });
  if (fenced != 0) {
    Lanes row = warp.all.pooled(where.lanes);
    for (const u32 lane : EachLane(fenced)) row[lane] = std::max(row[lane], warp.fence_times[lane]);
    warp.all.teach(where.lanes, row);
    if (is_whole) warp.fence_times = {};
    share_acquired_at_fences(warp, fenced, where.lanes);
  }
  warp.executed.meet(where.lanes, tick(warp), is_whole);
}

// In lockstep, the compiler may not move an access across a fence or a collective.
void BlockOrder::order_lockstep(WarpOrder& warp, LaneMask lanes) {
  if (warp.is_whole(lanes)) {
    warp.all.set_watermark(warp.time);
  } else {
    warp.all.teach(lanes, warp.executed.pooled(lanes));
    warp.all.share(lanes);
    blend(warp.fence_times, broadcast(warp.time), lanes);
  }
  pool_acquired(warp, lanes);
  for (const u32 lane : EachLane(warp.has_acquired ? lanes : 0))
    warp.threads[lane].acquired_at_fence = warp.threads[lane].acquired;
}

void BlockOrder::on_collective(const Where& where, bool is_warp_barrier) {
  WarpOrder& warp = warps_[where.warp];
  if (is_warp_barrier && has_idioms_ && !warp.threads.empty()) carry_fences(where.warp, where.lanes);
  if (is_lockstep_) {
    ran_together(where);
    return order_lockstep(warp, where.lanes);
  }
  const Time now = tick(warp);
  (is_warp_barrier ? warp.warp_barrier : warp.collective) = {now, where.pc, where.lanes};
  if (!is_warp_barrier && !has_idioms_) return;
  const bool is_whole = warp.is_whole(where.lanes);
  if (is_warp_barrier) warp.all.meet(where.lanes, now, is_whole);
  warp.loads.meet(where.lanes, now, is_whole);
  pool_acquired(warp, where.lanes);
}

void BlockOrder::fenced(const Where& where, lower::Fence fence) {
  WarpOrder& warp = warps_[where.warp];
  const bool is_wide = fence.scope == lower::Scope::kGpu;
  const bool reaches_peers = is_clustered_ && fence.scope != lower::Scope::kCta;
  for (const u32 lane : EachLane(fence.acquires && !warp.threads.empty() ? where.lanes : 0)) {
    ThreadSync& thread = warp.threads[lane];
    thread.acquired.join(std::exchange(thread.held.narrow, {}));
    if (reaches_peers) thread.acquired.join(std::exchange(thread.held.middle, {}));
    if (is_wide) {
      thread.acquired.join(std::exchange(thread.held.wide, {}));
      thread.held_by_address.clear();
    }
    warp.has_acquired |= !thread.acquired.is_empty();
  }
  if (is_lockstep_) {
    ran_together(where);
    order_lockstep(warp, where.lanes);
  }
  const Time now = tick(warp);
  record_->trail.fence = warp.trail.fence = {now, where.pc, where.lanes, !is_wide, nullptr, where.warp};
  if (!fence.releases) return;

  const Clock common = warp_knowledge(where.warp);
  for (const u32 lane : EachLane(where.lanes)) {
    ThreadSync::Fenced fenced{common, now};
    add_lane_knowledge(fenced.others, where.warp, lane_bit(lane));
    auto& [narrow, middle, wide] = warp.thread(lane).fenced;
    if (is_wide) wide = fenced;
    if (reaches_peers) middle = fenced;
    narrow = std::move(fenced);
  }
  if (!has_idioms_) return;
  if (!warp.is_whole(where.lanes) || warp.has_acquired) {
    warp.fenced_apart |= where.lanes;
    return;
  }
  warp.to_carry.narrow = common;
  add_own_times(warp.to_carry.narrow, where.warp, where.lanes, now);
  if (is_wide) warp.to_carry.wide = warp.to_carry.narrow;
  if (reaches_peers) warp.to_carry.middle = warp.to_carry.narrow;
}

Released BlockOrder::fences_to_carry(u32 warp) {
  const WarpOrder& own = warps_[warp];
  Released fences = own.to_carry;
  for (const u32 lane : EachLane(own.fenced_apart & own.live)) fences.join(fences_of(warp, lane));
  fences.join(own.carried);
  return fences;
}

// When all the warp's live lanes pass a barrier.
void BlockOrder::carry_own_fences(u32 warp) {
  WarpOrder& own = warps_[warp];
  own.carried = fences_to_carry(warp);
  own.to_carry = {};
  own.fenced_apart = 0;
}

void BlockOrder::carry_fences(u32 warp, LaneMask lanes) {
  WarpOrder& own = warps_[warp];
  if ((own.live & ~lanes) == 0) return carry_own_fences(warp);
  Released fences;
  for (const u32 lane : EachLane(lanes)) fences.join(fences_of(warp, lane));
  for (const u32 lane : EachLane(lanes)) own.threads[lane].carried = fences;
  if (!fences.narrow.is_empty()) own.fenced_apart |= lanes;
}

void BlockOrder::give(Phase& phase, u32 warp) {
  WarpOrder& own = warps_[warp];
  Clock given = warp_knowledge(warp);
  add_lane_knowledge(given, warp, own.live);
  add_own_times(given, warp, own.live, tick(own));
  phase.given.join(given);
  phase.carried.join(fences_to_carry(warp));
}

void BlockOrder::arrived(const machine::BarrierArrival& arrival) {
  Phase& phase = phases_[arrival.id % phases_.size()];
  phase.pc = arrival.where.pc;
  if (is_lockstep_) {
    ran_together(arrival.where);
    order_lockstep(warps_[arrival.where.warp], arrival.where.lanes);
  }
  if (arrival.barrier.kind != lower::Barrier::Kind::kArrive) {
    phase.waiting |= 1U << arrival.where.warp;
    return;
  }
  phase.has_passed = true;
  give(phase, arrival.where.warp);
}

// A thread that has exited arrives at no barrier. Only what its warp knew of it passes through.
void BlockOrder::note_departures(u32 warp) {
  WarpOrder& own = warps_[warp];
  const LaneMask gone = (own.touched[0] | own.touched[1]) & ~own.live;
  if (gone == 0) return;
  const Lanes all = own.live == 0 ? Lanes{} : own.all.pooled(own.live);
  const Lanes loads = own.live == 0 ? Lanes{} : own.loads.pooled(own.live);
  record_->departures.resize(warps_.size() * kWarpSize, {~Time{0}, ~Time{0}});
  for (const u32 lane : EachLane(gone)) {
    const Time time = std::max(barrier_.time, all[lane]);
    record_->departures[warp * kWarpSize + lane] = {time, std::max(time, loads[lane])};
  }
  own.departed |= gone;
  for (const size_t space : {0, 1}) has_departures_[space] |= (own.touched[space] & gone) != 0;
}

void BlockOrder::complete_whole_barrier(Pc pc) {
  Released carried;
  for (u32 index = 0; index < warps_.size(); ++index) {
    WarpOrder& warp = warps_[index];
    note_departures(index);
    warp.touched = {};
    if (warp.live == 0) continue;
    if (!warp.handed.is_empty()) handed_.join(std::exchange(warp.handed, {}));
    pool_acquired(warp, warp.live);
    if (!warp.acquired.is_empty()) acquired_.join(std::exchange(warp.acquired, {}));
    if (!warp.threads.empty()) carry_own_fences(index);
    carried.join(warp.carried);
  }
  barrier_ = {tick(), pc};
  for (WarpOrder& warp : warps_) {
    warp.time = barrier_.time;
    warp.all.set_watermark(0);
    warp.loads.set_watermark(0);
    if (is_lockstep_) warp.fence_times = {};
    if (!carried.narrow.is_empty()) warp.carried = carried;
  }
  for (const size_t space : {0, 1}) {
    if (!has_departures_[space]) watermarks_[space] = barrier_.time;
  }
}

void BlockOrder::barrier_completed(u32 id) {
  Phase phase = std::exchange(phases_[id], {});
  bool is_whole = !phase.has_passed;
  for (u32 warp = 0; warp < warps_.size(); ++warp)
    is_whole &= warps_[warp].live == 0 || has_lane(phase.waiting, warp);
  if (is_whole) return complete_whole_barrier(phase.pc);
  for (const u32 index : EachLane(phase.waiting)) give(phase, index);
  for (const u32 index : EachLane(phase.waiting)) {
    WarpOrder& warp = warps_[index];
    warp.acquired.join(phase.given);
    warp.carried.join(phase.carried);
    warp.all.meet(warp.live, warp.time, warp.is_whole(warp.live));
    warp.named_barrier = {warp.time, phase.pc, warp.live};
  }
}

}  // namespace warpsan::order
