// In-place algorithms with a look-back, such as CUB's selection, let a block overwrite input that another has
// loaded, with only relaxed flags between them. That gives no order, so it has clocks of its own. They map a
// block to its last barrier before a signal, and pass from a strong write to the polls that read it.
#include "order/block_order.h"

namespace warpsan::order {

bool BlockOrder::may_hand_over(const machine::AccessEvent& event) const {
  return record_->owner->launch->program->has_consumed_loads && event.access->scope == lower::Scope::kGpu &&
         !event.region->is_shared();
}

void BlockOrder::hand_over(u32 warp, SyncClock& sync_clock) {
  sync_clock.handed.join(handed_);
  sync_clock.handed.join(warps_[warp].handed);
  if (barrier_.time != 0) {
    record_->has_released = true;  // so that its loads are not merged with other blocks'
    sync_clock.handed.raise(record_->block_agent(), barrier_.time);
  }
  sync_clock.handed.open_to_all_blocks();
}

bool BlockOrder::has_taken_over(const BlockRecord& loader, Stamp stamp) const {
  return loader.owner == record_->owner && &loader != record_.get() &&
         loader.barrier_covers(handed_.at(loader.block_agent()), stamp, true);
}

}  // namespace warpsan::order
