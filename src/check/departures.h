// Tells a thread that returned early from one that went round a barrier or a collective.
//
// In PTX the two look alike. A thread has gone round an instruction if its last load or shared access was in
// code that the instruction leads to, and that cannot lead back to it.
#pragma once

#include <map>
#include <optional>

#include "check/vocabulary.h"

namespace warpsan::check {

// Lanes that exited together, with the same last access.
struct Departure {
  Where where;
  Pc last_access = lower::kNone;
  Pc judged_at = lower::kNone;  // the barrier at which it was last looked at
  bool is_reported = false;
};

class Departures {
 public:
  explicit Departures(const LaunchInfo& launch) : launch_(launch) {}

  void block_started(u32 block_slot);
  void accessed(const machine::AccessEvent& event) {
    if (event.access->kind != lower::Access::Kind::kLoad && !event.region->is_shared()) return;
    Warp& warp = blocks_[event.where.block_slot].warps[event.where.warp];
    if ((warp.recent_lanes & ~event.where.lanes) != 0) warp.flush(warp.recent_lanes & ~event.where.lanes);
    warp.recent_lanes = event.where.lanes;
    warp.recent = event.where.pc;
  }
  void reached_barrier(const Where& where) { blocks_[where.block_slot].warps[where.warp].clear(); }
  void exited(const Where& where);

  std::vector<Departure>& of_block(u32 block_slot) { return blocks_[block_slot].departures; }
  bool went_round(const Departure& departure, Pc pc);

 private:
  // Each lane's last access since its last barrier.
  struct Warp {
    Pc recent = lower::kNone;
    LaneMask recent_lanes = 0;
    LaneMask earlier_lanes = 0;
    Lanes earlier{};

    void clear() { recent_lanes = earlier_lanes = 0; }
    void flush(LaneMask lanes) {
      blend(earlier, broadcast(recent), lanes);
      earlier_lanes |= lanes;
    }
  };

  struct Block {
    std::vector<Warp> warps;
    std::vector<Departure> departures;
  };

  const LaunchInfo& launch_;
  std::vector<Block> blocks_;
  std::map<std::pair<Pc, Pc>, bool> is_past_;
};

}  // namespace warpsan::check
