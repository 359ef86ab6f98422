// Slices a trace: picks the few events that explain how it came to its end. The choice is a heuristic, and
// bears only on how a finding is told.
#pragma once

#include <map>

#include "explore/overtaking.h"

namespace warpsan::explore {

struct SliceEntry {
  LaneMask lanes = 0;  // of the event, that matter here
  bool is_racing = false;
  std::optional<Where> unreached_access;  // the race's other access, if the ending came first
};

// A few waiters of a hang: one for each site, and those that they wait for in turn.
std::vector<const report::Waiter*> leading_waiters(const report::Finding& hang);

struct Outline {
  const report::Finding& ending;
  std::optional<RacingPair> race;  // that leads to the ending, or is the ending itself
  bool tells_delays = true;
};

// By index into the trace, and at most `length`.
std::map<size_t, SliceEntry> slice_trace(const Subject& subject, const Trace& trace, const Outline& outline,
                                         size_t length);

}  // namespace warpsan::explore
