// The life of one cluster, which is usually one block: it is set up, and then runs a slice at a time.
#pragma once

#include "machine/interpreter.h"

namespace warpsan::machine {

// A yield in a wait counts as this many steps, so that a livelock meets the limit in seconds.
inline constexpr u64 kStepsPerWait = 1000;

struct Slice {
  bool ran = false;
  bool waited = false;    // some warp yielded in a loop that waits
  bool advanced = false;  // a phase of an mbarrier or of the cluster's barrier ended
};

// Room for one of the launch's clusters at a time.
Cluster new_cluster(const Launch& launch, u32 first_slot);
void start_cluster(Launch& launch, Cluster& cluster, u64 number, u64 cycles);
// Until the cluster ends, can do no more, or has had its share of time.
Slice run_slice(Launch& launch, Interpreter& interpreter, Cluster& cluster);
// Adds where its lanes are to the device's positions. Any worker may call it.
void note_positions(Device& device, const Cluster& cluster);
bool has_ended(const Cluster& cluster);
// The virtual time at which its last warp ended.
u64 end_cycles(const Cta& cta);

}  // namespace warpsan::machine
