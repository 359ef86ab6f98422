#include "order/block_order.h"

namespace warpsan::order {

// The last block's record serves again unless something has kept it.
void BlockOrder::begin_own_record(const std::shared_ptr<OperationRecord>& launch, u64 index) {
  if (record_.use_count() != 1) record_ = std::make_shared<BlockRecord>(BlockRecord{.owner = launch});
  *record_ = {.owner = std::move(record_->owner), .index = index, .start = tick()};
}

void BlockOrder::start(const std::shared_ptr<OperationRecord>& launch, u64 index,
                       const BlockOrder& first_in_cluster) {
  const LaunchInfo& info = *launch->launch;
  is_lockstep_ = info.is_lockstep;
  if (record_ == nullptr)
    known_at_start_ = runs_beside_others_ ? launch->known.private_copy() : launch->known;
  acquired_ = known_at_start_;
  handed_ = {};
  has_published_ = false;
  if (epochs_ == nullptr) begin_own_record(launch, index);
  if (epochs_ != nullptr) record_ = epochs_->begin_block(launch, index);
  if (runs_beside_others_) record_->id = launch->first_block_id + index;
  is_clustered_ = info.cluster_size() > 1;
  cluster_start_ = first_in_cluster.record_->start;
  warps_.assign(info.warps(), {.time = record_->start});
  for (u32 warp = 0; warp < warps_.size(); ++warp) {
    warps_[warp].live = low_bits(std::min(info.threads() - warp * kWarpSize, kWarpSize));
  }
  barrier_ = {};
  watermarks_.fill(record_->start);
  has_departures_ = {};
  phases_ = {};
}

void BlockOrder::finish() {
  record_->is_finished = true;
  // Launches that run side by side may synchronise through memory. What this one learnt passes on.
  OperationRecord& launch = *record_->owner;
  if (runs_beside_others_ || (launch.follows_all_earlier() && launch.is_latest())) return;
  launch.learnt.join(acquired_);
  for (const WarpOrder& warp : warps_) {
    launch.learnt.join(warp.acquired);
    for (const ThreadSync& thread : warp.threads) launch.learnt.join(thread.acquired);
  }
}

std::optional<Pc> BlockOrder::barrier_awaited_by(u32 warp) const {
  const auto* const phase =
      std::ranges::find_if(phases_, [&](const Phase& each) { return has_lane(each.waiting, warp); });
  return phase != phases_.end() ? std::optional(phase->pc) : std::nullopt;
}

bool BlockOrder::precedes(const BlockRecord& block, Stamp stamp, bool is_load, u32 warp, u32 lane,
                          bool are_both_strong) const {
  const WarpOrder& own = warps_[warp];
  if (&block == record_.get()) {
    if (block.barrier_covers(barrier_.time, stamp, is_load)) return true;
    const u32 other = stamp.thread % kWarpSize;
    const auto is_in = [&](const LaneOrder& order) { return stamp.time < order.known(lane, other); };
    if (stamp.thread / kWarpSize == warp &&
        (other == lane || is_in(own.all) || (is_load && is_in(own.loads)) ||
         (are_both_strong && is_in(own.executed)))) {
      return true;
    }
  } else if (block.owner != record_->owner && block.owner->precedes(*record_->owner)) {
    return true;
  }
  if (block.owner == record_->owner && !block.has_released && &block != record_.get()) return false;
  return has_clock_that(warp, lane,
                        [&](const Clock& clock) { return block.is_known_to(clock, stamp, is_load); });
}

bool BlockOrder::knows(const OperationRecord& operation, u32 warp, u32 lane) const {
  return operation.precedes(*record_->owner) ||
         has_clock_that(warp, lane, [&](const Clock& clock) { return operation.is_known_to(clock); });
}

// What all the warp's lanes know.
Clock BlockOrder::warp_knowledge(u32 warp) const {
  const WarpOrder& own = warps_[warp];
  Clock clock = acquired_;
  clock.join(own.acquired);
  clock.raise(record_->block_agent(), barrier_.time);
  if (own.all.watermark() > barrier_.time)
    clock.raise(record_->warp_agent(warp, Reach::kAll), own.all.watermark());
  if (own.loads.watermark() > std::max(barrier_.time, own.all.watermark())) {
    clock.raise(record_->warp_agent(warp, Reach::kLoads), own.loads.watermark());
  }
  return clock;
}

// What these lanes know besides, of other threads.
void BlockOrder::add_lane_knowledge(Clock& clock, u32 warp, LaneMask lanes) const {
  const WarpOrder& own = warps_[warp];
  for (const u32 lane : EachLane(own.has_acquired ? lanes : 0)) clock.join(own.threads[lane].acquired);
  for (const Reach reach : {Reach::kAll, Reach::kLoads}) {
    const LaneOrder& order = reach == Reach::kAll ? own.all : own.loads;
    if (order.is_uniform()) continue;
    const Lanes row = order.pooled(lanes);
    for (u32 other = 0; other < kWarpSize; ++other) {
      if (row[other] > order.watermark())
        clock.raise(record_->thread_agent(warp * kWarpSize + other, reach), row[other]);
    }
  }
}

void BlockOrder::add_own_times(Clock& clock, u32 warp, LaneMask lanes, Time time) const {
  if (warps_[warp].is_whole(lanes)) return clock.raise(record_->warp_agent(warp, Reach::kAll), time);
  for (const u32 lane : EachLane(lanes))
    clock.raise(record_->thread_agent(warp * kWarpSize + lane, Reach::kAll), time);
}

}  // namespace warpsan::order
