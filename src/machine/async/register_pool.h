// How the warps of one block have shared out its registers with `setmaxnreg`. All counts are for one thread.
#pragma once

#include <vector>

#include "machine/where.h"

namespace warpsan::machine {

struct RegisterPool {
  struct Warpgroup {
    u32 warps = 0;      // a bit for each, by its index in the block
    u32 registers = 0;  // since its latest change
    Where change;       // by the first warp to make it
    u32 behind = 0;     // the warps that have yet to make it
  };

  u32 initial = 0;
  std::vector<Warpgroup> warpgroups;
  std::vector<u32> registers;  // by warp
  // What has been given less what has been taken, summed over warps. Below 0, exited warps have made it up.
  s32 balance = 0;
  Where overdraft;  // the latest request that left it so
};

}  // namespace warpsan::machine
