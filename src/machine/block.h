// The life of one block: it is set up, and then runs a slice at a time.
#pragma once

#include "machine/interpreter.h"

namespace warpsan::machine {

// A yield in a wait counts as this many steps, so that a livelock meets the limit in seconds.
inline constexpr u64 kStepsPerWait = 1000;

struct Slice {
  bool ran = false;
  bool waited = false;  // some warp yielded in a loop that waits
};

// Room for one of the launch's blocks at a time.
std::unique_ptr<Cta> new_cta(const Launch& launch, u32 seat);
void start_block(Launch& launch, Cta& cta, u64 block, u64 cycles);
// Until the block ends, can do no more, or has had its share of time.
Slice run_slice(Launch& launch, Interpreter& interpreter, Cta& cta);
// The virtual time at which its last warp ended.
u64 end_cycles(const Cta& cta);

}  // namespace warpsan::machine
