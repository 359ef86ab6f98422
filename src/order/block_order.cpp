#include "order/block_order.h"

#include "support/invariant.h"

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
}

void BlockOrder::finish() {
  record_->is_finished = true;
  // Launches that run side by side may synchronise through memory. What this one learnt passes on.
  OperationRecord& launch = *record_->owner;
  if (runs_beside_others_ || (launch.ends_after_all_earlier() && launch.is_latest())) return;
  launch.learnt.join(acquired_);
  for (const WarpOrder& warp : warps_) {
    launch.learnt.join(warp.acquired);
    for (const ThreadSync& thread : warp.threads) launch.learnt.join(thread.acquired);
  }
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

Clock BlockOrder::give(const Where& where) {
  record_->has_released |= is_clustered_;
  Clock clock = warp_knowledge(where.warp);
  add_lane_knowledge(clock, where.warp, where.lanes);
  add_own_times(clock, where.warp, where.lanes, tick(warps_[where.warp]));
  return clock;
}

Clock BlockOrder::give_loads(const Where& where) {
  record_->has_released |= is_clustered_;
  WarpOrder& own = warps_[where.warp];
  Clock clock = own.acquired;
  for (const u32 lane : EachLane(own.has_acquired ? where.lanes : 0)) clock.join(own.threads[lane].acquired);
  clock.raise(record_->warp_agent(where.warp, Reach::kLoads), tick(own));
  return clock;
}

void BlockOrder::take(const Where& where, const Clock& clock) {
  WarpOrder& warp = warps_[where.warp];
  if (where.lanes == warp.live) return warp.acquired.join(clock);
  if (clock.is_empty()) return;
  for (const u32 lane : EachLane(where.lanes)) warp.thread(lane).acquired.join(clock);
  warp.has_acquired = true;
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

void BlockOrder::pass_barrier(Pc pc) {
  for (u32 index = 0; index < warps_.size(); ++index) {
    WarpOrder& warp = warps_[index];
    note_departures(index);
    warp.touched = {};
    if (warp.live == 0) continue;
    if (!warp.handed.is_empty()) handed_.join(std::exchange(warp.handed, {}));
    warp.pool_acquired(warp.live);
    if (!warp.acquired.is_empty()) acquired_.join(std::exchange(warp.acquired, {}));
  }
  barrier_ = {tick(), pc};
  invariant(std::ranges::max(watermarks_) < barrier_.time, "watermarks only rise");
  for (WarpOrder& warp : warps_) {
    warp.time = barrier_.time;
    warp.all.set_watermark(0);
    warp.loads.set_watermark(0);
    if (is_lockstep_) warp.fence_times = {};
  }
  for (const size_t space : {0, 1}) {
    if (!has_departures_[space]) watermarks_[space] = barrier_.time;
  }
}

}  // namespace warpsan::order
