#include "order/barriers.h"

#include "order/fences.h"
#include "order/warp_sync.h"

namespace warpsan::order {
namespace {

void complete_for_all(BlockOrder& order, Pc pc) {
  Released carried;
  for (u32 index = 0; index < order.warp_count(); ++index) {
    const WarpOrder& warp = order.warp(index);
    if (warp.live == 0) continue;
    if (!warp.threads.empty()) carry_fences(order, index, warp.live);
    carried.join(warp.carried);
  }
  order.pass_barrier(pc);
  for (u32 index = 0; index < order.warp_count() && !carried.narrow.is_empty(); ++index)
    order.warp(index).carried = carried;
}

}  // namespace

void BarrierPhases::Phase::add(BlockOrder& order, u32 warp) {
  WarpOrder& own = order.warp(warp);
  Clock known = order.warp_knowledge(warp);
  order.add_lane_knowledge(known, warp, own.live);
  order.add_own_times(known, warp, own.live, order.tick(own));
  given.join(known);
  carried.join(fences_to_carry(order, warp));
}

void BarrierPhases::arrive(BlockOrder& order, const machine::BarrierArrival& arrival) {
  const Where& where = arrival.where;
  Phase& phase = phases_[arrival.id % phases_.size()];
  phase.pc = where.pc;
  if (order.is_lockstep()) meet_in_lockstep(order, where);
  if (arrival.barrier.kind == lower::Barrier::Kind::kArrive) {
    phase.has_passed = true;
    return phase.add(order, where.warp);
  }
  phase.waiting |= 1U << where.warp;
  order.warp(where.warp).awaited_barrier = where.pc;
}

void BarrierPhases::complete(BlockOrder& order, u32 id) {
  Phase phase = std::exchange(phases_[id], {});
  bool is_whole = !phase.has_passed;
  for (u32 warp = 0; warp < order.warp_count(); ++warp)
    is_whole &= order.warp(warp).live == 0 || has_lane(phase.waiting, warp);
  for (const u32 index : EachLane(phase.waiting)) order.warp(index).awaited_barrier.reset();
  if (is_whole) return complete_for_all(order, phase.pc);

  for (const u32 index : EachLane(phase.waiting)) phase.add(order, index);
  for (const u32 index : EachLane(phase.waiting)) {
    WarpOrder& warp = order.warp(index);
    warp.acquired.join(phase.given);
    warp.carried.join(phase.carried);
    warp.all.meet(warp.live, warp.time, warp.is_whole(warp.live));
    warp.named_barrier = {warp.time, phase.pc, warp.live};
  }
}

}  // namespace warpsan::order
