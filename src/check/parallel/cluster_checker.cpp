#include "check/parallel/cluster_checker.h"

#include "order/release.h"
#include "order/warp_sync.h"

namespace warpsan::check {

using lower::Access;

ClusterChecker::ClusterChecker(ParallelChecker& parent)
    : LaunchChecker(parent.detector_, findings, parent.launch_, &reporter), parent_(parent) {}

ClusterChecker::~ClusterChecker() {
  const std::scoped_lock hold(parent_.mutex_);
  parent_.notes_.take_from(speculative_notes);
  parent_.nominal_bytes_ += nominal_bytes_;
  if (const order::GridDependency* dependency = races().dependency()) parent_.waits_.add(dependency->waits());
}

machine::Observer& ClusterChecker::enter(u32 worker, u64 turn, bool is_alone) {
  worker_ = worker;
  turn_ = turn;
  is_alone_ = is_alone;
  worker_state_ = &parent_.worker_states_[worker];
  worker_state_->recent.resize(parent_.accesses_.size());
  pages_ = &parent_.journal_->pages(worker);
  pages_->begin_turn(turn + switches_, block_);
  return *this;
}

bool ClusterChecker::leave() {
  constexpr u64 kBytesBetweenReports = 1 << 18;
  nominal_bytes_ += pages_->take_nominal_bytes();
  if (nominal_bytes_ > kBytesBetweenReports && !parent_.has_room_for(std::exchange(nominal_bytes_, 0)))
    return false;
  return !speculative_notes.is_aborted() &&
         (worker_state_->write_bitmap == nullptr || parent_.learn_from_dispute(*worker_state_->write_bitmap));
}

void ClusterChecker::block_started(u32 block_slot, u64 block) {
  block_ = block;
  switches_ = 0;
  has_dropped_order_ = false;
  pages_->begin_turn(turn_, block_);
  speculative_notes.begin_block(block);
  LaunchChecker::block_started(block_slot, block);
}

void ClusterChecker::block_finished(u32 block_slot) {
  LaunchChecker::block_finished(block_slot);
  const order::GridDependency* const dependency = races().dependency();
  const bool has_triggered_early = dependency != nullptr && dependency->has_triggered_early(block_slot);
  if (has_dropped_order_ && (speculative_notes.has_race() || has_triggered_early))
    speculative_notes.abort_speculation();
  const BlockOrder& order = races().block(block_slot);
  parent_.journal_->end_block(worker_, order.shared_record(), order.own_time());
}

void ClusterChecker::accessed(const machine::AccessEvent& event) {
  preview(event);
  if (event.region->is_shared()) return races().accessed(event);
  access_global(event);
}

void ClusterChecker::access_global(const machine::AccessEvent& event) {
  ParallelChecker::Use*& use = worker_state_->recent[event.access_index];
  if (use == nullptr || use->region != event.region) use = parent_.find_use(*worker_state_, event);
  if (use == nullptr) return speculative_notes.abort_speculation();
  use->span.add({event.begin, event.end});
  ParallelChecker::RegionState& region_state = *use->region_state;
  const Access& access = *event.access;
  BlockOrder& order = races().block(event.where.block_slot);
  if (block_ != event.where.block) {
    block_ = event.where.block;
    pages_->begin_turn(turn_ + ++switches_, block_);
  }
  order::before_access(order, event);
  if (order.l1_cache().load(event) != 0) return speculative_notes.abort_speculation();
  if (const order::GridDependency* dependency = races().dependency()) [[unlikely]] {
    if (!dependency->follows_wait(order, event.where.warp, event.where.lanes) || access.is_read_only)
      use->early_span.add({event.begin, event.end});
  }

  const WarpAccess& entry = pages_->add(event, region_state.number, order.warp(event.where.warp).time);
  if (region_state.written != nullptr) {
    if (!event.pattern->is_distinct) return speculative_notes.abort_speculation();
    worker_state_->write_bitmap->add(*region_state.written, event.footprint());
  } else if (region_state.lines) {
    const u32 stride = event.begin - std::exchange(use->last_begins[event.where.warp], event.begin);
    region_state.lines->prefetch(event.begin + stride);
    const Visitor visitor{event, entry, order, parent_.released_, worker_state_->visits};
    if (!region_state.lines->enter(visitor)) return speculative_notes.abort_speculation();
  }
  if (access.is_strong() || !region_state.sync_clocks.empty())
    synchronise(event, order, region_state.sync_clocks);
}

// In a kernel that releases nothing to other blocks, a word of global memory publishes nothing at all. That
// loses the order of a block-scoped fence, which can only make the attempt fail.
void ClusterChecker::synchronise(const machine::AccessEvent& event, BlockOrder& order,
                                 SyncClocks& sync_clocks) {
  const bool reads_only = event.access->kind == Access::Kind::kLoad;
  if (order::synchronises(order, event, sync_clocks)) {
    if (reads_only || (is_alone_ && parent_.releases_)) {
      order::synchronise(order, event, sync_clocks);
    } else if (has_any_in(sync_clocks, event.begin, event.end)) {
      speculative_notes.abort_speculation();
    } else {
      has_dropped_order_ = true;
    }
  }
  if (!event.access->is_strong()) return;
  order::after_strong_access(order, event);
  std::unique_ptr<BlockRecord>& released = parent_.released_[block_];
  const BlockRecord& record = order.record();
  if (is_alone_ && record.has_released && (released == nullptr || !record.departures.empty()))
    released = std::make_unique<BlockRecord>(record);
}

}  // namespace warpsan::check
