#include "order/grid_dependency.h"

#include <algorithm>

namespace warpsan::order {

GridDependency::GridDependency(OperationRecord& launch, bool runs_beside_others)
    : launch_(launch),
      runs_beside_others_(runs_beside_others),
      known_after_wait_(runs_beside_others ? launch.after_wait->known.private_copy()
                                           : launch.after_wait->known) {}

void GridDependency::note(WaitRecord waits) {
  waits_.add(waits);
  if (!runs_beside_others_) launch_.waits.add(waits);
}

void GridDependency::block_started(BlockOrder& order, u32 block_slot) {
  if (block_slot >= blocks_.size()) blocks_.resize(block_slot + 1);
  blocks_[block_slot] = {};
  if (!runs_beside_others_) order.record().early_until = 0;
}

void GridDependency::waited(BlockOrder& order, const Where& where) {
  order.take(where, known_after_wait_);
  order.tick(order.warp(where.warp));
  order.l1_cache().invalidate();
  blocks_[where.block_slot].has_waited = true;
  note({.has_waited = true});
}

// It is enough that the wait has been executed, since a trigger touches no memory.
void GridDependency::triggered(const BlockOrder& order, const Where& where) {
  const auto is_after_wait = [&](u32 lane) {
    return std::ranges::any_of(kExecutedTags,
                               [&](Tag tag) { return knows_of_wait(order, where.warp, lane, tag); });
  };
  Block& block = blocks_[where.block_slot];
  block.has_triggered = true;
  block.has_triggered_early |= !holds_for_all(where.lanes, is_after_wait);
}

void GridDependency::block_finished(u32 block_slot) {
  const Block& block = blocks_[block_slot];
  note({.triggers_early = block.has_triggered ? block.has_triggered_early : !block.has_waited});
}

bool GridDependency::follows_wait(BlockOrder& order, u32 warp, LaneMask lanes) const {
  const WarpOrder& own = order.warp(warp);
  if (order.known_to_warp(launch_.wait_agent(), warp) > launch_.operation.index) return true;
  // Unless some have acquired by themselves, one lane answers for all.
  LaneMask unaware = 0;
  LaneMask behind_copy = 0;
  for (const u32 lane : EachLane(own.has_acquired ? lanes : lane_bit(first_lane(lanes)))) {
    if (knows_of_wait(order, warp, lane, Tag::kNone)) continue;
    (knows_of_wait(order, warp, lane, Tag::kLoadsOnly) ? behind_copy : unaware) |=
        own.has_acquired ? lane_bit(lane) : own.live;
  }
  if (behind_copy != 0) order.take({.warp = warp, .lanes = behind_copy}, known_after_wait_);
  return unaware == 0;
}

Time GridDependency::note_access(BlockOrder& order, u32 warp, LaneMask lanes) const {
  if (follows_wait(order, warp, lanes)) return launch_.after_wait->watermark;
  Time& early_until = order.record().early_until;
  early_until = std::max(early_until, order.warp(warp).time);
  return launch_.watermark;
}

// A launch that is not checked has recorded nothing, and so is taken to have waited.
void GridDependency::finish() const {
  const Overlap& overlap = *launch_.operation.overlap;
  Milestones& milestones = *overlap.milestones;
  if (!launch_.waits.triggers_early) {
    milestones.past_at_trigger = overlap.whole_past;
  } else if (!launch_.waits.has_waited) {
    milestones.ends_alone = true;
    milestones.learnt = launch_.learnt;
  }
}

}  // namespace warpsan::order
