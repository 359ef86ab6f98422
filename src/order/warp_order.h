// What one warp and its threads know, and what they are about to pass on.
#pragma once

#include <map>

#include "order/epoch_table.h"
#include "order/lane_order.h"

namespace warpsan::order {

// Knowledge that has been released. `narrow` is for the releasing block, and includes the others. `middle` is
// for its cluster, includes `wide`, and is empty where a cluster is one block.
struct Released {
  Clock narrow;
  Clock wide;
  Clock middle;

  void join(const Released& other) {
    narrow.join(other.narrow);
    wide.join(other.wide);
    middle.join(other.middle);
  }
  bool is_empty() const { return narrow.is_empty() && wide.is_empty() && middle.is_empty(); }
};

struct ThreadSync {
  // Its knowledge at a release fence. Its own time is added only when a write publishes it.
  struct Fenced {
    Clock others;
    Time own = 0;
  };

  Clock acquired;
  Clock acquired_at_fence;  // lockstep
  Released unacquired;      // read, but waiting for an acquire fence
  Pc unacquired_at = 0;     // the latest such read
  std::map<u64, Released> unacquired_by_address;
  std::array<Fenced, 3> fenced;  // by scope
  Released carried;              // other lanes' fences, across a barrier of part of the warp
  std::map<u64, Released> released_by_address;
};

struct WarpOrder {
  Time time = 0;
  LaneMask live = 0;
  // The lanes that have touched private and other memory since the block's last barrier.
  std::array<LaneMask, 2> touched{};
  LaneMask departed = 0;  // exited before a barrier, with accesses that it did not order

  // What the lanes know of each other.
  LaneOrder all;
  LaneOrder loads;
  LaneOrder executed;   // lockstep: the order in which the hardware runs them
  Lanes fence_times{};  // lockstep

  // What they know of others.
  Clock acquired;
  Clock handed;                     // to its polls, since the block's last barrier
  std::vector<ThreadSync> threads;  // empty until a lane releases or acquires
  bool has_acquired = false;        // some thread has, since the last barrier

  // See fences.h.
  Released carried;           // other threads' fences, across a barrier
  Released to_carry;          // of fences that the whole warp executed
  LaneMask fenced_apart = 0;  // and the lanes that executed others

  // These serve only to explain a race.
  Trail trail;
  Mark warp_barrier;
  Mark collective;
  Mark named_barrier;
  Mark mbarrier;
  std::optional<Pc> awaited_barrier;

  ThreadSync& thread(u32 lane) {
    threads.resize(kWarpSize);
    return threads[lane];
  }
  // Whether an edge among these lanes may be recorded as one of the whole warp.
  bool is_whole(LaneMask lanes) const { return ((live | touched[0] | touched[1] | departed) & ~lanes) == 0; }

  // The lanes share what each has acquired.
  void pool_acquired(LaneMask lanes) {
    if (!has_acquired) return;
    Clock pooled;
    for (const u32 lane : EachLane(lanes)) pooled.join(threads[lane].acquired);
    const bool is_everyone = (live & ~lanes) == 0;
    if (is_everyone) acquired.join(pooled);
    for (const u32 lane : EachLane(lanes)) threads[lane].acquired = is_everyone ? Clock() : pooled;
    has_acquired = !is_everyone;
  }
};

}  // namespace warpsan::order
