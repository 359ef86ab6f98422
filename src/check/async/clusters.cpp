#include "check/async/clusters.h"

#include "check/async/misuse.h"
#include "order/fences.h"

namespace warpsan::check {

void Clusters::block_started(u32 block_slot) {
  if (block_slot == blocks_.size()) blocks_.emplace_back();
  blocks_[block_slot] = {};
}

void Clusters::exited(const Where& where) {
  Block& block = blocks_[where.block_slot];
  if (launch_.cluster_size() > 1 || !block.passages.empty())
    block.at_exit.join(orders_[where.block_slot].give(where));
}

// The whole cluster has ended by now.
void Clusters::block_finished(u32 block_slot) {
  const Block& block = blocks_[block_slot];
  for (const auto& entry : block.visits) {
    const Visit& visit = entry.second;
    const Where& where = visit.moment.where;
    const BlockRecord& visitor = orders_[where.block_slot].record();
    const LaneMask late = visit.moment.lanes_failing([&](Stamp stamp) {
      return std::ranges::any_of(order::kExecutedTags, [&](Tag tag) {
        return visitor.is_known_to(block.at_exit, stamp, visit.is_load, tag);
      });
    });
    if (late == 0) continue;
    MisuseReport(launch_, findings_)
        .outside_lifetime(where.with_lanes(late), *visit.object, orders_[block_slot].record().index, false);
  }
  for (const auto& [key, passage] : block.passages) {
    const auto& [async_op, target] = passage;
    Time known = 0;
    for (const Tag tag : order::kExecutedTags)
      known = std::max(known, block.at_exit.at(order::tagged(async_op->agent, tag)));
    if (known > async_op->ticket) continue;
    const MisuseReport report(launch_, findings_);
    target != nullptr ? report.lands_after_exit(*async_op, *target, orders_[block_slot].record().index)
                      : report.pending_at_exit(*async_op);
  }
}

void Clusters::sent(const std::shared_ptr<const AsyncOp>& async_op, const machine::Region& target,
                    bool reads_own_block) {
  const std::pair key(async_op->agent, async_op->where.pc);
  if (reads_own_block) blocks_[async_op->where.block_slot].passages[key] = {async_op};
  blocks_[target.block_slot].passages[key] = {async_op, target.object};
}

LaneMask Clusters::lanes_ahead_of_start(const Where& where, u32 block_slot) const {
  const BlockRecord& owner = orders_[block_slot].record();
  const auto names_owner = [&](const Clock& clock) {
    return std::ranges::any_of(order::kExecutedTags, [&](Tag tag) {
      return !clock.part(order::tagged(owner.block_agent(), tag), BlockRecord::kAgentBits).is_empty();
    });
  };
  LaneMask early = 0;
  for (const u32 lane : EachLane(where.lanes))
    early |= orders_[where.block_slot].has_clock_that(where.warp, lane, names_owner) ? 0 : lane_bit(lane);
  return early;
}

void Clusters::check_start(const Where& where, const machine::Region& region) {
  const LaneMask early = lanes_ahead_of_start(where, region.block_slot);
  if (early == 0) return;
  MisuseReport(launch_, findings_)
      .outside_lifetime(where.with_lanes(early), *region.object, orders_[region.block_slot].record().index,
                        true);
}

void Clusters::reached(const Where& where, const machine::Region& region, bool is_load, bool has_mbarrier) {
  if (region.block_slot == where.block_slot) return;
  const Visit visit{{where, orders_[where.block_slot].warp(where.warp).time}, region.object, is_load};
  const bool is_new =
      blocks_[region.block_slot]
          .visits.insert_or_assign({where.block_slot, where.warp, where.pc, where.lanes}, visit)
          .second;
  if (is_new && !has_mbarrier) check_start(where, region);
}

void Clusters::arrived(const Where& where, bool is_relaxed) {
  BlockOrder& order = orders_[where.block_slot];
  first_of(where).arrivals.join(is_relaxed ? order::give_relaxed(order, where, lower::Scope::kCluster)
                                           : order.give(where));
  blocks_[where.block_slot].last_arrivals[where.warp] = order.warp(where.warp).time;
}

void Clusters::met(u32 first_slot) {
  blocks_[first_slot].last_phase = std::exchange(blocks_[first_slot].arrivals, {});
}

void Clusters::waited(const Where& where) {
  orders_[where.block_slot].take(where, first_of(where).last_phase);
}

}  // namespace warpsan::check
