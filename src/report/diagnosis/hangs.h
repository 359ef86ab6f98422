// A launch that can never end, and why.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "report/diagnosis/host_state.h"
#include "report/diagnosis/places.h"
#include "report/diagnosis/tmem.h"

namespace warpsan::report::cause {

// The compiler has moved the read of a spin out of its loop.
struct HoistedLoad {
  Pc load = kNoPc;
};

// Under lockstep, a spin keeps other lanes of its warp from running.
struct StarvedLanes {
  LaneMask lanes = 0;
  bool holds_lock = false;
};

// It reads no memory that could end it.
struct EndlessLoop {};

struct LockCycle {
  struct Link {
    machine::Wait spin;
    Where holder;
  };

  std::vector<Link> links;
};

// Only blocks that cannot start could end the spin.
struct BlocksDoNotFit {
  u64 resident = 0;
  u64 unstarted = 0;
  u64 capacity = 0;
  u32 registers = 0;  // of each thread, if they are what limits the capacity
};

struct NoWriterLeft {
  u64 ended_blocks = 0;
  std::optional<Where> holder;  // if the word is a lock
};

// A barrier, a collective or a `wgmma` waits for threads that never come.
struct MissingThreads {
  machine::Wait wait;
};

// A `setmaxnreg.inc` waits for registers that no warp gives up.
struct TooFewRegisters {
  machine::Wait wait;
};

struct StuckMbarriers {
  enum Kind : u8 { kMissingBytes, kExtraBytes, kNoArrivalLeft, kBlockEachOther };

  struct Mbarrier {
    machine::Wait example;
    std::vector<Where> waiters;
  };

  Kind kind = kMissingBytes;        // what is wrong with the first
  std::vector<Mbarrier> mbarriers;  // of one cluster, the likeliest cause first
};

using HangCause =
    std::variant<HoistedLoad, StarvedLanes, EndlessLoop, LockCycle, BlocksDoNotFit, NoWriterLeft,
                 MissingThreads, TooFewRegisters, StuckMbarriers, StuckAllocation>;

}  // namespace warpsan::report::cause

namespace warpsan::report::fault {

struct Hang {
  // The threads that wait at one place in the source.
  struct Group {
    machine::Wait example;
    u64 threads = 0;
  };

  // Some lanes of one warp.
  struct Waiter {
    machine::Wait wait;
    u32 group = 0;
    std::vector<u32> waits_for;  // the other waiters that would have to move first, where that is known
  };

  std::vector<Group> groups;    // a cause that concerns a spin means that of the first
  std::vector<Waiter> waiters;  // a sample, if there are many
  cause::HangCause cause;
  HostState host;  // empty in a replay
};

}  // namespace warpsan::report::fault
