#include "order/fences.h"

#include "order/partial_edges.h"
#include "order/warp_sync.h"

namespace warpsan::order {
namespace {

void acquire_at_fence(WarpOrder& warp, LaneMask lanes, bool reaches_peers, bool is_wide) {
  for (const u32 lane : EachLane(warp.threads.empty() ? 0 : lanes)) {
    ThreadSync& thread = warp.threads[lane];
    thread.acquired.join(std::exchange(thread.unacquired.narrow, {}));
    if (reaches_peers) thread.acquired.join(std::exchange(thread.unacquired.middle, {}));
    if (is_wide) {
      thread.acquired.join(std::exchange(thread.unacquired.wide, {}));
      thread.unacquired_by_address.clear();
    }
    warp.has_acquired |= !thread.acquired.is_empty();
  }
}

// What it leaves out still waits for a full fence.
void acquire_shared_memory(BlockOrder& order, const Where& where) {
  WarpOrder& warp = order.warp(where.warp);
  Clock waiting;
  Clock passed;
  for (const u32 lane : EachLane(warp.threads.empty() ? 0 : where.lanes)) {
    ThreadSync& thread = warp.threads[lane];
    Clock own = thread.unacquired.narrow;
    own.join(thread.unacquired.middle);
    if (!own.is_copy_of(waiting)) passed = through_restricted_fence(own, order, where, Side::kAcquire);
    waiting = std::move(own);
    thread.acquired.join(passed);
    warp.has_acquired |= !thread.acquired.is_empty();
  }
}

// It adds to what the lanes' earlier fences have released.
void release_shared_memory(BlockOrder& order, const Where& where) {
  WarpOrder& warp = order.warp(where.warp);
  const auto restricted = [&](const Clock& clock) {
    return through_restricted_fence(clock, order, where, Side::kRelease);
  };
  const Clock common = restricted(order.warp_knowledge(where.warp));
  for (const u32 lane : EachLane(where.lanes)) {
    Clock own;
    order.add_lane_knowledge(own, where.warp, lane_bit(lane));
    order.add_own_times(own, where.warp, lane_bit(lane), warp.time);
    Clock released = restricted(own);
    released.join(common);
    // After this, the earlier fences are clocks that can be added to.
    fences_of(order, where.warp, lane);
    auto& [narrow, middle, wide] = warp.thread(lane).fenced;
    narrow.others.join(released);
    if (order.is_clustered()) middle.others.join(released);
  }
  if (order.has_idioms()) warp.fenced_apart |= where.lanes;
}

}  // namespace

void on_fence(BlockOrder& order, const Where& where, lower::Fence fence) {
  WarpOrder& warp = order.warp(where.warp);
  const bool is_wide = fence.scope == lower::Scope::kGpu;
  const bool reaches_peers = order.is_clustered() && fence.scope != lower::Scope::kCta;
  if (fence.acquires && fence.is_restricted) acquire_shared_memory(order, where);
  if (fence.acquires && !fence.is_restricted) acquire_at_fence(warp, where.lanes, reaches_peers, is_wide);
  if (fence.acquires && is_wide) order.l1_cache().invalidate();
  if (order.is_lockstep()) meet_in_lockstep(order, where);
  const Time now = order.tick(warp);
  order.record().trail.fence = warp.trail.fence = {now, where.pc, where.lanes, !is_wide, nullptr, where.warp};
  if (!fence.releases) return;
  if (fence.is_restricted) return release_shared_memory(order, where);

  const Clock common = order.warp_knowledge(where.warp);
  for (const u32 lane : EachLane(where.lanes)) {
    ThreadSync::Fenced fenced{common, now};
    order.add_lane_knowledge(fenced.others, where.warp, lane_bit(lane));
    auto& [narrow, middle, wide] = warp.thread(lane).fenced;
    if (is_wide) wide = fenced;
    if (reaches_peers) middle = fenced;
    narrow = std::move(fenced);
  }

  if (!order.has_idioms()) return;
  if (!warp.is_whole(where.lanes) || warp.has_acquired) {
    warp.fenced_apart |= where.lanes;
    return;
  }
  warp.to_carry.narrow = common;
  order.add_own_times(warp.to_carry.narrow, where.warp, where.lanes, now);
  if (is_wide) warp.to_carry.wide = warp.to_carry.narrow;
  if (reaches_peers) warp.to_carry.middle = warp.to_carry.narrow;
}

Released fences_of(BlockOrder& order, u32 warp, u32 lane) {
  if (order.warp(warp).threads.empty()) return {};
  ThreadSync& thread = order.warp(warp).threads[lane];
  auto& [narrow, middle, wide] = thread.fenced;
  const u64 agent = order.record().thread_agent(warp * kWarpSize + lane, Reach::kAll);
  const bool are_one_fence = narrow.own != 0 && narrow.own == wide.own;
  narrow.others.raise(agent, std::exchange(narrow.own, 0));
  if (are_one_fence) wide = narrow;
  wide.others.raise(agent, std::exchange(wide.own, 0));
  middle.others.raise(agent, std::exchange(middle.own, 0));
  Released fences{narrow.others, wide.others, middle.others};
  fences.join(thread.carried);
  return fences;
}

Released fences_to_carry(BlockOrder& order, u32 warp) {
  const WarpOrder& own = order.warp(warp);
  Released fences = own.to_carry;
  for (const u32 lane : EachLane(own.fenced_apart & own.live)) fences.join(fences_of(order, warp, lane));
  fences.join(own.carried);
  return fences;
}

void carry_fences(BlockOrder& order, u32 warp, LaneMask lanes) {
  WarpOrder& own = order.warp(warp);
  if ((own.live & ~lanes) == 0) {
    own.carried = fences_to_carry(order, warp);
    own.to_carry = {};
    own.fenced_apart = 0;
    return;
  }
  Released fences;
  for (const u32 lane : EachLane(lanes)) fences.join(fences_of(order, warp, lane));
  for (const u32 lane : EachLane(lanes)) own.threads[lane].carried = fences;
  if (!fences.narrow.is_empty()) own.fenced_apart |= lanes;
}

Clock fenced_for(BlockOrder& order, const Where& where, lower::Scope scope) {
  Released fences = order.warp(where.warp).carried;
  for (const u32 lane : EachLane(where.lanes)) fences.join(fences_of(order, where.warp, lane));
  return order.is_clustered() && scope != lower::Scope::kCta ? fences.middle : fences.narrow;
}

Clock give_relaxed(BlockOrder& order, const Where& where, lower::Scope scope) {
  Clock clock = without_effects(order.give(where));
  clock.join(fenced_for(order, where, scope));
  return clock;
}

void take_at_next_fence(BlockOrder& order, const Where& where, const Clock& clock, lower::Scope scope) {
  for (const u32 lane : EachLane(clock.is_empty() ? 0 : where.lanes)) {
    ThreadSync& thread = order.warp(where.warp).thread(lane);
    (scope == lower::Scope::kCta ? thread.unacquired.narrow : thread.unacquired.middle).join(clock);
    thread.unacquired_at = where.pc;
  }
}

}  // namespace warpsan::order
