// Where each lane of a warp is.
//
// Lanes that run together form a path. A divergent branch splits one in two, and both sides then wait for
// each other at the branch's post-dominator. Under lockstep only the newest path may run, which makes this
// the reconvergence stack; under independent scheduling any may, and lanes may leave a join early.
//
// Invariant: each live lane is either on exactly one path or waiting at exactly one join. A join waits only
// for live lanes.
#pragma once

#include <memory>
#include <vector>

#include "machine/probe.h"

namespace warpsan::machine {

using lower::kNone;
using lower::Pc;

struct Path {
  enum class State : u8 {
    kReady,
    kParked,
    kDelayed,  // by the steering of a rerun
    kAtCollective,
    kAtGate,     // will try its operation again once other warps have come
    kAtBarrier,  // waits for the rest of its warp
    kInBarrier,  // waits for other warps
  };

  Pc pc = 0;
  LaneMask lanes = 0;
  u32 join = kNone;  // the innermost one that it is heading for
  State state = State::kReady;
  u8 barrier = 0;

  bool waits_for_barrier() const { return state == State::kAtBarrier || state == State::kInBarrier; }
};

struct Join {
  Pc pc = 0;
  LaneMask lanes = 0;  // 0 if the entry is free
  LaneMask arrived = 0;
  u32 parent = kNone;
  bool ends_call = false;
};

class Paths {
 public:
  void reset(LaneMask lanes);

  std::vector<Path> all;  // the last has priority

  LaneMask live() const { return live_; }
  const std::vector<Join>& joins() const { return joins_; }
  LaneMask lanes_in(Path::State state) const {
    LaneMask lanes = 0;
    for (const Path& path : all) lanes |= path.state == state ? path.lanes : 0;
    return lanes;
  }
  LaneMask joined_lanes() const {
    LaneMask lanes = 0;
    for (const Join& join : joins_) lanes |= join.arrived;
    return lanes;
  }

  // These act on the last path, which is the one that runs. `first` runs before the remaining lanes.
  void split(LaneMask first, Pc first_pc, Pc other_pc, Pc join);
  // The lanes of a call meet where it comes back. Meanwhile they pass their callers' joins, as recursion may.
  void call(Pc landing) { head_for(landing).ends_call = true; }
  bool is_heading_for(Pc pc) const { return all.back().join != kNone && joins_[all.back().join].pc == pc; }
  void arrive_at_join();
  void exit();
  void send_to_back();
  // Makes these of its lanes the last path, for which no join waits.
  void set_apart(LaneMask lanes);

  // Lets the lanes that wait at joins go on without the others. Returns whether there were any.
  bool break_joins();
  // Moves these waiting lanes on to their next operation.
  void advance(LaneMask lanes) {
    if (all.size() != 1 || all[0].lanes != lanes) return advance_some(lanes);
    ++all[0].pc;
    all[0].state = Path::State::kReady;
  }
  // Unites the ready paths that are at the same place.
  void merge();

 private:
  Join& head_for(Pc pc);
  void advance_some(LaneMask lanes);
  void release(Join& join);
  void stop_waiting_for(LaneMask lanes);

  std::vector<Join> joins_;
  LaneMask live_ = 0;
};

}  // namespace warpsan::machine
