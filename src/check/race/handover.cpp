// In-place algorithms with a look-back, such as CUB's selection, let a block overwrite input that another has
// loaded, with only relaxed flags between them. That gives no order, so it has clocks of its own. They map a
// block to its last barrier before a signal, and pass from a strong write to the polls that read it.
#include "check/race/block_order.h"

namespace warpsan::check {

bool BlockOrder::may_hand_over(const machine::AccessEvent& event) const {
  return record_->owner->launch->program->has_consumed_loads && event.access->scope == lower::Scope::kGpu &&
         !event.region->is_shared();
}

void BlockOrder::hand_over(u32 warp, Publication& publication) {
  publication.handed.join(handed_);
  publication.handed.join(warps_[warp].handed);
  if (barrier_.time != 0) {
    record_->has_released = true;  // so that its loads are not merged with other blocks'
    publication.handed.raise(record_->block_agent(), barrier_.time);
  }
  publication.handed.open_to_all_blocks();
}

bool BlockOrder::has_taken_over(const BlockRecord& loader, Stamp stamp, const Site& load) const {
  return load.access->is_consumed && loader.owner == record_->owner && &loader != record_.get() &&
         loader.barrier_covers(handed_.at(loader.block_agent()), stamp, true);
}

}  // namespace warpsan::check
