// The order that a cluster's barrier gives, and that an access to a peer's shared memory, or a copy into any,
// falls within its block's life.
#pragma once

#include "check/findings.h"
#include "check/resident_blocks.h"
#include "check/vocabulary.h"

namespace warpsan::check {

class Clusters {
 public:
  Clusters(const LaunchInfo& launch, const ResidentBlocks& orders, Findings& findings)
      : launch_(launch), orders_(orders), findings_(findings) {}

  void block_started(u32 block_slot);
  void block_finished(u32 block_slot);
  void exited(const Where& where);
  // Does nothing for a block's own memory. An mbarrier's set-up shows that its block has started.
  void reached(const Where& where, const machine::Region& region, bool is_load, bool has_mbarrier);
  // Those that do not know the block in that slot to have started.
  LaneMask lanes_ahead_of_start(const Where& where, u32 block_slot) const;

  // A copy that ends on an mbarrier. It has to end before its target's block does, and before its own if it
  // reads there.
  void sent(const std::shared_ptr<const AsyncOp>& async_op, const machine::Region& target,
            bool reads_own_block);

  void arrived(const Where& where, bool is_relaxed);
  void met(u32 first_slot);
  void waited(const Where& where);
  // The time of a warp's last arrival, or 0.
  Time last_arrival(u32 block_slot, u32 warp) const { return blocks_[block_slot].last_arrivals[warp]; }

 private:
  // The latest by these lanes at one operation.
  struct Visit {
    Moment moment;
    const machine::Object* object = nullptr;
    bool is_load = false;
  };

  struct Passage {
    std::shared_ptr<const AsyncOp> async_op;
    const machine::Object* target = nullptr;  // null in the block that it leaves
  };

  struct Block {
    Clock at_exit;  // what some thread knew when it left
    std::map<std::tuple<u32, u32, Pc, LaneMask>, Visit> visits;
    std::map<std::pair<u64, Pc>, Passage> passages;  // the latest for each mbarrier and operation
    std::array<Time, machine::kMostWarps> last_arrivals{};
    // These two are kept by rank 0.
    Clock arrivals;
    Clock last_phase;
  };

  Block& first_of(const Where& where) {
    return blocks_[where.block_slot - where.block_slot % launch_.cluster_size()];
  }
  void check_start(const Where& where, const machine::Region& region);

  const LaunchInfo& launch_;
  const ResidentBlocks& orders_;
  Findings& findings_;
  std::vector<Block> blocks_;  // by slot
};

}  // namespace warpsan::check
