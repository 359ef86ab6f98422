#include "order/tmem_order.h"

#include "order/fences.h"

namespace warpsan::order {
namespace {

using lower::TmemOp;

Clock tmem_part(const Clock& clock, std::span<const BlockRecord* const> cluster) {
  Clock part;
  for (const BlockRecord* const block : cluster) {
    for (const Tag tag : kExecutedTags)
      part.join(clock.part(tagged(block->first_tmem_agent(), tag), BlockRecord::kTmemAgentBits));
  }
  return part;
}

bool is_issued_before(const AsyncOp& earlier, const AsyncOp& later, const Viewer& issuer) {
  if (earlier.agent == later.agent) return true;
  const u64 agent = earlier.block->tmem_issues_agent(earlier.where.first_thread());
  return std::ranges::any_of(kExecutedTags,
                             [&](Tag tag) { return issuer.knows(agent, earlier.ticket, tag); });
}

}  // namespace

bool form_pipeline(TmemAccess earlier, TmemAccess later) {
  using enum TmemOp::Kind;
  const TmemOp& first = earlier.async_op.copy->tmem;
  const TmemOp& second = later.async_op.copy->tmem;
  const TmemFacts& before = earlier.async_op.tmem;
  const TmemFacts& after = later.async_op.tmem;
  if (!first.ends_with_commit() || !second.ends_with_commit()) return false;
  if (first.kind == kProduct) {
    // Production code lets a product or a copy overwrite what an earlier product reads.
    if (!earlier.writes || second.kind == kShift) return true;
    if (second.kind == kProduct && later.writes && before.accumulator == after.accumulator) return true;
    if (!first.shifts_a) return false;
  }
  const bool shifts = first.kind != kCopy;
  if (second.kind == kProduct || (shifts && second.kind == kCopy && second.shape == TmemOp::Shape::k4x256))
    return true;
  // A product between the two follows the first and precedes the second.
  return earlier.async_op.agent == later.async_op.agent && before.earlier_products < after.earlier_products &&
         first.kind != kProduct;
}

bool is_pipelined_behind(TmemAccess earlier, TmemAccess later, const Viewer& issuer) {
  // An allocation waits until its columns have been freed.
  if (&earlier.async_op == &later.async_op || later.async_op.copy->tmem.kind == TmemOp::Kind::kAllocate)
    return true;
  return form_pipeline(earlier, later) && is_issued_before(earlier.async_op, later.async_op, issuer);
}

void release_tmem_work(BlockOrder& order, const Where& where, std::span<const BlockRecord* const> cluster) {
  const Clock released = tmem_part(order.give(where), cluster);
  if (released.is_empty()) return;
  WarpOrder& warp = order.warp(where.warp);
  for (const u32 lane : EachLane(where.lanes)) {
    // After this, the earlier fences are clocks that can be added to.
    fences_of(order, where.warp, lane);
    auto& [narrow, middle, wide] = warp.thread(lane).fenced;
    narrow.others.join(released);
    if (order.is_clustered()) middle.others.join(released);
  }
  if (order.has_idioms()) warp.fenced_apart |= where.lanes;
}

void acquire_tmem_work(BlockOrder& order, const Where& where, std::span<const BlockRecord* const> cluster) {
  const WarpOrder& warp = order.warp(where.warp);
  for (const u32 lane : EachLane(warp.threads.empty() ? 0 : where.lanes)) {
    Clock waiting = warp.threads[lane].unacquired.narrow;
    waiting.join(warp.threads[lane].unacquired.middle);
    order.take(where.with_lanes(lane_bit(lane)), tmem_part(waiting, cluster));
  }
}

}  // namespace warpsan::order
