// Finds what the order of a race's two accesses decides.
//
// It makes a pair of replays: one delays a racing access just before it, and its *opposite* just after. All
// else, such as the order of atomics, is steered alike, so what differs between the two is caused by the
// race.
//
// It errs towards saying nothing: if another race could be the cause, the race is reported with no
// consequence.
#pragma once

#include "explore/overtaking.h"
#include "explore/subject.h"

namespace warpsan::explore {

struct Consequence {
  Schedule schedule;  // that shows it; its last delay is the one that the opposite run moves
  RacingPair pair;    // in the order of that schedule
  std::string fault;  // the identity of the finding that follows; empty if only the output differs
  std::string sentence;
  std::optional<report::Finding> fault_finding;
};

// For the race, which the schedule shows. Nothing if they end alike.
std::optional<Consequence> compare_orders(const Subject& subject, const Schedule& schedule,
                                          const report::Finding& race);

// Tries both orders of a race that `context` shows, and prefers a fault to a different output.
std::optional<Consequence> find_consequence(const Subject& subject, const Schedule& context,
                                            const report::Finding& race, u64& runs);

// Whether it is a race between two ordinary accesses of one launch.
bool can_be_reversed(const Subject& subject, const report::Finding& race);

}  // namespace warpsan::explore
