// Happens-before for the threads of one resident block. docs/rulebook.md lists the edges.
//
// A thread's knowledge has layers, so that the common edges touch no clock: the time of the block's last
// barrier, what the lanes of its warp know of each other, and clocks acquired by the block, by the warp and
// by the thread itself.
#pragma once

#include <map>

#include "order/epoch_table.h"
#include "order/lane_order.h"

namespace warpsan::order {

// Knowledge that has been released. `narrow` is for the releasing block, and includes the others. `middle` is
// for its cluster, includes `wide`, and is empty where a cluster is one block.
struct Released {
  Clock narrow;
  Clock wide;
  Clock middle;

  void join(const Released& other) {
    narrow.join(other.narrow);
    wide.join(other.wide);
    middle.join(other.middle);
  }
  bool is_empty() const { return narrow.is_empty() && wide.is_empty() && middle.is_empty(); }
};

// What a strong read of a word acquires.
struct SyncClock {
  Clock wide;
  Clock handed;  // see handover.cpp
  std::vector<std::pair<std::shared_ptr<const BlockRecord>, Released>> by_block;
  lower::Scope last_scope = lower::Scope::kGpu;  // of an atomic
};

using SyncClocks = std::map<u32, SyncClock>;  // by offset

inline bool has_any_in(const SyncClocks& sync_clocks, u32 begin, u32 end) {
  const auto first = sync_clocks.lower_bound(begin);
  return first != sync_clocks.end() && first->first < end;
}

struct ThreadSync {
  // Its knowledge at a release fence. Its own time is added only when a write publishes it.
  struct Fenced {
    Clock others;
    Time own = 0;
  };

  Clock acquired;
  Clock acquired_at_fence;  // lockstep
  Released held;            // read, but waiting for an acquire fence
  Pc held_at = 0;           // the latest such read
  std::map<u64, Released> held_by_address;
  std::array<Fenced, 3> fenced;  // by scope
  Released carried;              // other lanes' fences, across a barrier of part of the warp
  std::map<u64, Released> released_by_address;
};

struct WarpOrder {
  Time time = 0;
  LaneMask live = 0;
  // The lanes that have touched shared and global memory since the block's last barrier.
  std::array<LaneMask, 2> touched{};
  LaneMask departed = 0;  // exited before a barrier, with accesses that it did not order
  LaneOrder all;
  LaneOrder loads;
  LaneOrder executed;   // lockstep: the order in which the hardware runs them
  Lanes fence_times{};  // lockstep
  Clock acquired;
  Clock handed;                     // to its polls, since the block's last barrier
  std::vector<ThreadSync> threads;  // empty until a lane releases or acquires
  bool has_acquired = false;        // some thread has, since the last barrier
  Released carried;                 // other threads' fences, across a barrier
  Released to_carry;                // of fences that the whole warp executed
  LaneMask fenced_apart = 0;        // and the lanes that executed others

  Trail trail;
  Mark warp_barrier;
  Mark collective;
  Mark named_barrier;
  Mark mbarrier;

  ThreadSync& thread(u32 lane) {
    threads.resize(kWarpSize);
    return threads[lane];
  }
  // Whether an edge among these lanes may be recorded as one of the whole warp.
  bool is_whole(LaneMask lanes) const { return ((live | touched[0] | touched[1] | departed) & ~lanes) == 0; }
};

class BlockOrder {
 public:
  // Without a epoch table it keeps its own time.
  BlockOrder(EpochTable* epochs, bool runs_beside_others, bool has_idioms)
      : epochs_(epochs), runs_beside_others_(runs_beside_others), has_idioms_(has_idioms) {}

  // The first block of its cluster has started, unless it is this one.
  void start(const std::shared_ptr<OperationRecord>& launch, u64 index, const BlockOrder& first_in_cluster);
  void finish();

  const BlockRecord& record() const { return *record_; }
  const std::shared_ptr<BlockRecord>& shared_record() const { return record_; }
  Time own_time() const { return epochs_ != nullptr ? epochs_->now() : own_time_; }
  const WarpOrder& warp(u32 index) const { return warps_[index]; }
  const Mark& last_barrier() const { return barrier_; }
  std::optional<Pc> barrier_awaited_by(u32 warp) const;
  // Every access of the block to its private memory, or to other memory, before this time precedes all its
  // live threads.
  Time watermark(bool is_private) const { return watermarks_[is_private ? 0 : 1]; }
  Time cluster_start() const { return cluster_start_; }
  // The same for every block's accesses to shared memory.
  Time shared_watermark() const { return is_clustered_ ? cluster_start_ : watermark(true); }

  // Whether an access by a thread of `block` precedes what the lane does now.
  bool precedes(const BlockRecord& block, Stamp stamp, bool is_load, u32 warp, u32 lane,
                bool are_both_strong = false) const;
  // Whether the warp knows of a barrier of that block, after this time and with all its threads.
  bool knows_all_before(const BlockRecord& block, Time time, u32 warp) const {
    return block.departures.empty() &&
           (time < acquired_.at(block.block_agent()) || time < warps_[warp].acquired.at(block.block_agent()));
  }
  bool knows(const OperationRecord& operation, u32 warp, u32 lane) const;

  // sync.cpp
  void exited(const Where& where);
  void fenced(const Where& where, lower::Fence fence);
  void on_collective(const Where& where, bool is_warp_barrier);
  void ran_together(const Where& where);
  void arrived(const machine::BarrierArrival& arrival);
  void barrier_completed(u32 id);

  // release.cpp: before and after each access is checked.
  void before_access(const machine::AccessEvent& event) {
    warps_[event.where.warp].touched[event.region->is_private() ? 0 : 1] |= event.where.lanes;
    if (is_lockstep_ && event.access->is_strong()) ran_together(event.where);
  }
  // Whether the event can release, acquire, or replace what a word publishes.
  bool synchronises(const machine::AccessEvent& event, const SyncClocks& sync_clocks) const;
  void synchronise(const machine::AccessEvent& event, u32 lane, SyncClocks& sync_clocks);
  void after_strong_access(const machine::AccessEvent& event);

  // agents.cpp: for edges that pass through mbarriers, the cluster's barrier and asynchronous work.
  // All that the lanes know and have done, of which others can only learn the loads if `reach` says so.
  Clock give(const Where& where, Reach reach = Reach::kAll);
  // What they pass on without a release: their fences of that scope, and that they have run.
  Clock give_relaxed(const Where& where, lower::Scope scope);
  void take(const Where& where, const Clock& clock);
  // Until their next acquire fence.
  void hold(const Where& where, const Clock& clock);
  void mark_mbarrier(const Where& where) {
    warps_[where.warp].mbarrier = {warps_[where.warp].time, where.pc, where.lanes};
  }
  template <typename Test>
  bool has_clock_that(u32 warp, u32 lane, const Test& test) const {
    const WarpOrder& own = warps_[warp];
    return test(acquired_) || test(own.acquired) || (own.has_acquired && test(own.threads[lane].acquired));
  }
  Time known_to_block(u64 agent) const { return acquired_.at(agent); }
  Time known_to_warp(u64 agent, u32 warp) const {
    return std::max(acquired_.at(agent), warps_[warp].acquired.at(agent));
  }
  // For a time at which the cluster's shared memory was touched.
  const BlockRecord& block_at(Time time) const { return is_clustered_ ? epochs_->block_at(time) : *record_; }

  // handover.cpp: whether the load was consumed before a signal that reached this block before a barrier.
  bool has_taken_over(const BlockRecord& loader, Stamp stamp) const;

 private:
  struct Phase {
    u32 waiting = 0;          // a bit for each warp
    bool has_passed = false;  // some warp only arrived
    Pc pc = 0;
    Clock given;
    Released carried;
  };

  Time tick() {
    if (epochs_ != nullptr) return epochs_->tick(record_);
    if (own_time_ == EpochTable::kLast) EpochTable::run_out();
    return ++own_time_;
  }
  Time tick(WarpOrder& warp) { return warp.time = tick(); }
  void begin_own_record(const std::shared_ptr<OperationRecord>& launch, u64 index);
  Clock warp_knowledge(u32 warp) const;
  void add_lane_knowledge(Clock& clock, u32 warp, LaneMask lanes) const;
  void add_own_times(Clock& clock, u32 warp, LaneMask lanes, Time time) const;
  static void pool_acquired(WarpOrder& warp, LaneMask lanes);
  static void share_acquired_at_fences(WarpOrder& warp, LaneMask fenced, LaneMask lanes);
  static void order_lockstep(WarpOrder& warp, LaneMask lanes);
  Released fences_of(u32 warp, u32 lane);
  Released fences_to_carry(u32 warp);
  void carry_own_fences(u32 warp);
  void carry_fences(u32 warp, LaneMask lanes);
  void give(Phase& phase, u32 warp);
  void note_departures(u32 warp);
  void complete_whole_barrier(Pc pc);
  void acquire(const machine::AccessEvent& event, u32 lane, const SyncClock& sync_clock, u64 address);
  Released release(const machine::AccessEvent& event, u32 lane, u64 address);
  auto own_entry(auto& sync_clock) const {
    const auto is_own = [&](const auto& entry) { return entry.first == record_; };
    return has_published_ ? std::ranges::find_if(sync_clock.by_block, is_own) : sync_clock.by_block.end();
  }
  lower::Scope reach_of(const machine::AccessEvent& event) const;
  void pass_on(SyncClock& sync_clock, lower::Scope scope) const;
  void publish(SyncClock& sync_clock, const Released& released);
  bool may_hand_over(const machine::AccessEvent& event) const;
  void hand_over(u32 warp, SyncClock& sync_clock);

  EpochTable* epochs_;
  Time own_time_ = 1;
  Time cluster_start_ = 0;
  bool runs_beside_others_;
  bool has_idioms_;
  bool is_clustered_ = false;
  bool is_lockstep_ = false;
  bool has_published_ = false;
  std::shared_ptr<BlockRecord> record_;
  std::vector<WarpOrder> warps_;
  Mark barrier_;
  std::array<Time, 2> watermarks_{};
  std::array<bool, 2> has_departures_{};
  Clock known_at_start_;
  Clock acquired_;
  Clock handed_;
  std::array<Phase, machine::kBarrierCount> phases_;
};

}  // namespace warpsan::order
