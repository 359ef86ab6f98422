// Finds what the order of a race's two accesses decides.
//
// Two runs are *twins* if one holds a racing access back just before it and the other just after. All else,
// such as the order of atomics, is then steered alike, so what differs between them is the race's doing.
#pragma once

#include "explore/overtaking.h"
#include "explore/trial.h"

namespace warpsan::explore {

struct Consequence {
  Schedule schedule;  // that shows it; its last delay is the one that its twin moves
  RacingPair pair;    // in the order of that schedule
  std::string fault;  // the identity of the finding that follows; empty if only the output differs
  std::string sentence;
};

// For the race, which the schedule shows. Nothing if they end alike.
std::optional<Consequence> compare_twins(const Subject& subject, const Schedule& schedule,
                                         const report::Finding& race);

// Tries both orders of a race that `context` shows, and prefers a fault to a different output.
std::optional<Consequence> find_consequence(const Subject& subject, const Schedule& context,
                                            const report::Finding& race, u64& runs);

// Whether it is a race between two ordinary accesses of one launch.
bool can_be_reversed(const Subject& subject, const report::Finding& race);

}  // namespace warpsan::explore
