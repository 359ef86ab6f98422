// Edges that are clocks handed from some lanes to others, by way of an agent that is no thread.
#include "order/block_order.h"

namespace warpsan::order {

Clock BlockOrder::give(const Where& where, Reach reach) {
  record_->has_released |= is_clustered_;
  Clock clock = warp_knowledge(where.warp);
  add_lane_knowledge(clock, where.warp, where.lanes);
  const Time now = tick(warps_[where.warp]);
  if (reach == Reach::kAll) add_own_times(clock, where.warp, where.lanes, now);
  if (reach == Reach::kLoads) clock.raise(record_->warp_agent(where.warp, reach), now);
  return clock;
}

Clock BlockOrder::give_relaxed(const Where& where, lower::Scope scope) {
  Clock clock = without_effects(give(where));
  Released fences = warps_[where.warp].carried;
  for (const u32 lane : EachLane(where.lanes)) fences.join(fences_of(where.warp, lane));
  clock.join(is_clustered_ && scope != lower::Scope::kCta ? fences.middle : fences.narrow);
  return clock;
}

void BlockOrder::take(const Where& where, const Clock& clock) {
  WarpOrder& warp = warps_[where.warp];
  if (where.lanes == warp.live) return warp.acquired.join(clock);
  if (clock.is_empty()) return;
  for (const u32 lane : EachLane(where.lanes)) warp.thread(lane).acquired.join(clock);
  warp.has_acquired = true;
}

void BlockOrder::hold(const Where& where, const Clock& clock) {
  for (const u32 lane : EachLane(where.lanes)) {
    ThreadSync& thread = warps_[where.warp].thread(lane);
    thread.held.narrow.join(clock);
    thread.held_at = where.pc;
  }
}

}  // namespace warpsan::order
