// Every free choice that the machine makes. Each is a pure function of the seed and of who asks, so it does
// not depend on what other blocks have done. Seed 0 gives the plainest order. A rerun may shuffle
// it further, and delay lanes: see steering.h.
#pragma once

#include "support/draws.h"
#include "support/lanes.h"
#include "support/schedule.h"

namespace warpsan::machine {

class Scheduler {
 public:
  Scheduler(u64 seed, u64 shuffle)
      : seed_(shuffle == 0 ? seed : fold(seed, shuffle) | 1),
        is_shuffled_(shuffle != 0),
        is_reversed_(shuffle == Schedule::kReversed) {}

  // Blocks and warps then take their turns by these priorities, the lowest first.
  bool is_shuffled() const { return is_shuffled_; }
  u64 block_priority(u64 block) const { return is_reversed_ ? ~block : draw(5, block, 0); }
  u64 warp_priority(u64 block, u32 warp) const { return is_reversed_ ? ~warp : draw(6, block, warp); }
  size_t first_rank(u64 block, size_t ranks) const { return is_shuffled_ ? draw(9, block, 0) % ranks : 0; }
  // How many clusters start before the first of them runs.
  u32 initial_clusters() const { return 2U << (is_reversed_ ? 5 : draw(7, 0, 0) % 6); }
  // Which of the delayed paths a random walk lets go.
  size_t next_in_walk(u64 turn, size_t paths) const { return draw(8, turn, 0) % paths; }

  // Which side of a divergent branch runs first.
  bool taken_side_first(u32 pc) const { return seed_ != 0 && draw(1, pc, 0) % 2 != 0; }

  // The warp with which a block begins one turn of all its warps.
  u32 first_warp(u64 block, u64 turn, u32 warps) const {
    return seed_ == 0 || is_shuffled_ ? 0 : draw(2, block, turn) % warps;
  }

  // The lanes of an atomic operation that go before the others.
  LaneMask leading_lanes(u64 block, u64 time, LaneMask active) const {
    if (is_reversed_) return active & (active - 1);
    return seed_ == 0 ? kAllLanes : static_cast<LaneMask>(draw(3, block, time));
  }

  // A number below `limit` by which a spinning warp's next turn is cut short. It varies under every seed,
  // since threads that always yield at the same point can keep each other from ever finishing.
  u32 head_start(u64 block, u64 time, u32 limit) const { return draw(4, block, time) % limit; }

 private:
  u64 draw(u64 question, u64 a, u64 b) const {
    return scramble(scramble(scramble(scramble(seed_) + question) + a) + b);
  }

  u64 seed_;
  bool is_shuffled_;
  bool is_reversed_;
};

}  // namespace warpsan::machine
