#pragma once

#include "lower/program.h"

namespace warpsan::machine {

using lower::Pc;

// Some lanes of one warp, at one operation.
struct Where {
  u32 block_slot = 0;  // a small number that stands for the block while it is resident
  u32 warp = 0;
  u64 block = 0;
  Pc pc = 0;
  LaneMask lanes = 0;

  Where with_lanes(LaneMask others) const { return {block_slot, warp, block, pc, others}; }
  u32 first_thread() const { return warp * kWarpSize + first_lane(lanes); }
};

}  // namespace warpsan::machine
