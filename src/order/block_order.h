// What the threads of one resident block know: happens-before, from their side.
//
// A thread's knowledge has layers, so that the common edges touch no clock: the time of the block's last
// barrier, what the lanes of its warp know of each other, and clocks acquired by the block, by the warp and
// by the thread itself. The edges that add to it are in barriers.h, warp_sync.h, fences.h and release.h, and
// docs/rulebook.md lists them.
//
// Invariant: knowledge is transitive. Whoever knows of a write knows all that its thread knew then.
// `precedes` is exact; the quicker tests may say no when the answer is yes, and never the reverse.
#pragma once

#include <span>

#include "order/l1_cache.h"
#include "order/warp_order.h"

namespace warpsan::order {

class BlockOrder {
 public:
  // Without an epoch table it keeps its own time.
  BlockOrder(EpochTable* epochs, bool runs_beside_others, bool has_idioms)
      : epochs_(epochs), runs_beside_others_(runs_beside_others), has_idioms_(has_idioms) {}

  // The first block of its cluster has started, unless it is this one.
  void start(const std::shared_ptr<OperationRecord>& launch, u64 index, const BlockOrder& first_in_cluster);
  void finish();

  const BlockRecord& record() const { return *record_; }
  BlockRecord& record() { return *record_; }
  const std::shared_ptr<BlockRecord>& shared_record() const { return record_; }
  const WarpOrder& warp(u32 index) const { return warps_[index]; }
  WarpOrder& warp(u32 index) { return warps_[index]; }
  u32 warp_count() const { return warps_.size(); }
  bool has_idioms() const { return has_idioms_; }
  bool is_clustered() const { return is_clustered_; }
  bool is_lockstep() const { return is_lockstep_; }
  Time own_time() const { return epochs_ != nullptr ? epochs_->now() : own_time_; }
  // For a time at which the cluster's shared memory was touched.
  const BlockRecord& block_at(Time time) const { return is_clustered_ ? epochs_->block_at(time) : *record_; }

  const Mark& last_barrier() const { return barrier_; }
  // Every access of the block to its private memory, or to other memory, before this time precedes all its
  // live threads.
  Time watermark(bool is_private) const { return watermarks_[is_private ? 0 : 1]; }
  // The same for every block's accesses to shared memory.
  Time shared_watermark() const { return is_clustered_ ? cluster_start_ : watermark(true); }

  // Whether an access by a thread of `block` precedes what the lane does now.
  bool precedes(const BlockRecord& block, Stamp stamp, bool is_load, u32 warp, u32 lane,
                bool are_both_strong = false) const;
  bool knows(const OperationRecord& operation, u32 warp, u32 lane) const;
  template <typename Test>
  bool has_clock_that(u32 warp, u32 lane, const Test& test) const {
    const WarpOrder& own = warps_[warp];
    return test(acquired_) || test(own.acquired) || (own.has_acquired && test(own.threads[lane].acquired));
  }

  // The quicker tests, for all the threads of the block or of a warp.
  bool precedes_all(const BlockRecord& block, Stamp stamp, bool is_load) const {
    return (&block == record_.get() && block.barrier_covers(barrier_.time, stamp, is_load)) ||
           block.is_known_to(acquired_, stamp, is_load);
  }
  Time known_to_block(u64 agent) const { return acquired_.at(agent); }
  Time known_to_warp(u64 agent, u32 warp) const {
    return std::max(acquired_.at(agent), warps_[warp].acquired.at(agent));
  }

  // The edges are made of these.
  Time tick(WarpOrder& warp) { return warp.time = tick(); }
  // What all the warp's lanes know, what these lanes know besides, and what they have done before a time.
  Clock warp_knowledge(u32 warp) const;
  void add_lane_knowledge(Clock& clock, u32 warp, LaneMask lanes) const;
  void add_own_times(Clock& clock, u32 warp, LaneMask lanes, Time time) const;
  // All that the lanes know and have done.
  Clock give(const Where& where);
  // For a whole warp: what it has loaded and acquired, and none of its own stores.
  Clock give_loads(const Where& where);
  void take(const Where& where, const Clock& clock);
  // All the live threads have met.
  void pass_barrier(Pc pc);

  L1Cache& l1_cache() { return l1_cache_; }
  const L1Cache& l1_cache() const { return l1_cache_; }

  // See handover.h: what its warps' polls had been handed at its last barrier.
  const Clock& handed() const { return handed_; }

 private:
  Time tick() {
    if (epochs_ != nullptr) return epochs_->tick(record_);
    if (own_time_ == EpochTable::kLast) EpochTable::run_out();
    return ++own_time_;
  }
  void begin_own_record(const std::shared_ptr<OperationRecord>& launch, u64 index);
  void note_departures(u32 warp);

  EpochTable* epochs_;
  Time own_time_ = 1;
  Time cluster_start_ = 0;
  bool runs_beside_others_;
  bool has_idioms_;
  bool is_clustered_ = false;
  bool is_lockstep_ = false;
  std::shared_ptr<BlockRecord> record_;
  std::vector<WarpOrder> warps_;

  Mark barrier_;
  std::array<Time, 2> watermarks_{};
  std::array<bool, 2> has_departures_{};
  Clock known_at_start_;
  Clock acquired_;
  Clock handed_;
  L1Cache l1_cache_;
};

}  // namespace warpsan::order
