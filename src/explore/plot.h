// Picks the few events of a trace that explain how it came to its end.
#pragma once

#include <map>

#include "explore/overtaking.h"

namespace warpsan::explore {

struct Scene {
  LaneMask lanes = 0;  // of the event, that matter here
  bool is_racing = false;
  std::optional<Where> forestalled;  // the race's other access, if the ending came first
};

// A few waiters of a hang: one for each site, and those that they wait for in turn.
std::vector<const report::Waiter*> leading_waiters(const report::Finding& hang);

struct Outline {
  const report::Finding& ending;
  std::optional<RacingPair> race;  // that leads to the ending, or is the ending itself
  bool tells_holds = true;
};

// By index into the trace, and at most `length`.
std::map<size_t, Scene> plot_of(const Subject& subject, const Trace& trace, const Outline& outline,
                                size_t length);

}  // namespace warpsan::explore
