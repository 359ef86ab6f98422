// Every free choice that the machine makes. Each is a pure function of the seed and of who asks, so it does
// not depend on what other blocks have done. Seed 0 gives the plainest order.
#pragma once

#include "support/lanes.h"

namespace warpsan::machine {

class Scheduler {
 public:
  explicit Scheduler(u64 seed) : seed_(seed) {}

  // Which side of a divergent branch runs first.
  bool taken_side_first(u32 pc) const { return seed_ != 0 && draw(1, pc, 0) % 2 != 0; }

  // The warp with which a block begins one turn of all its warps.
  u32 first_warp(u64 block, u64 turn, u32 warps) const {
    return seed_ == 0 ? 0 : draw(2, block, turn) % warps;
  }

  // The lanes of an atomic operation that go before the others.
  LaneMask leading_lanes(u64 block, u64 time) const {
    return seed_ == 0 ? kAllLanes : static_cast<LaneMask>(draw(3, block, time));
  }

  // A number below `limit` by which a spinning warp's next turn is cut short. It varies under every seed,
  // since threads that always yield at the same point can keep each other from ever finishing.
  u32 head_start(u64 block, u64 time, u32 limit) const { return draw(4, block, time) % limit; }

 private:
  // The finaliser of SplitMix64.
  static u64 mix(u64 value) {
    value = (value ^ value >> 30) * 0xBF58'476D'1CE4'E5B9;
    value = (value ^ value >> 27) * 0x94D0'49BB'1331'11EB;
    return value ^ value >> 31;
  }

  u64 draw(u64 question, u64 a, u64 b) const { return mix(mix(mix(mix(seed_) + question) + a) + b); }

  u64 seed_;
};

}  // namespace warpsan::machine
