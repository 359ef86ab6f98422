// The edges of `griddepcontrol`, inside a dependent launch. overlap.h has the model.
//
// A wait is an acquire: the thread takes a clock of all that the launch has then waited for, which passes on
// along barriers and releases as any other does. It also passes through the end of a copy that was issued
// after the wait, since the primaries' writes are visible by then and need no release.
//
// A block's first trigger counts, and any of its threads that trigger could be the first. So the block has
// waited at its trigger only if each of those is ordered after a wait. A block that never triggers does so
// when it ends, and then a wait by any of its threads is enough.
#pragma once

#include <vector>

#include "order/viewer.h"

namespace warpsan::order {

class GridDependency {
 public:
  // For blocks that run beside others, it leaves the launch's record alone.
  GridDependency(OperationRecord& launch, bool runs_beside_others);

  void block_started(BlockOrder& order, u32 block_slot);
  void waited(BlockOrder& order, const Where& where);
  void triggered(const BlockOrder& order, const Where& where);
  void block_finished(u32 block_slot);
  // Tells the launch's own dependents what it has waited for.
  void finish() const;

  // Whether each of the lanes has waited, or is ordered after a thread that has.
  bool follows_wait(BlockOrder& order, u32 warp, LaneMask lanes) const;
  // The watermark of an access to global memory that the lanes are about to make.
  Time note_access(BlockOrder& order, u32 warp, LaneMask lanes) const;
  bool has_triggered_early(u32 block_slot) const { return blocks_[block_slot].has_triggered_early; }
  WaitRecord waits() const { return waits_; }

 private:
  struct Block {
    bool has_waited = false;
    bool has_triggered = false;
    bool has_triggered_early = false;
  };

  bool knows_of_wait(const BlockOrder& order, u32 warp, u32 lane, Tag tag) const {
    return Viewer{order, warp, lane}.knows(launch_.wait_agent(), launch_.operation.index, tag);
  }
  void note(WaitRecord waits);

  OperationRecord& launch_;
  bool runs_beside_others_;
  Clock known_after_wait_;
  std::vector<Block> blocks_;  // by slot
  WaitRecord waits_;
};

}  // namespace warpsan::order
