// Who waits for whom in a hang.
#pragma once

#include "check/diagnosis.h"
#include "check/hang/locks.h"

namespace warpsan::check {

// Under lockstep: whether it waits only for other lanes of its warp to give way.
inline bool is_starved(const machine::Wait& wait) {
  return wait.kind == machine::Wait::Kind::kJoin || wait.kind == machine::Wait::Kind::kStarved;
}

inline bool in_one_warp(const machine::Wait& a, const machine::Wait& b) {
  return a.where.block == b.where.block && a.where.warp == b.where.warp;
}

// Whether the second has to go on before the first can.
bool waits_for(const machine::Wait& first, const machine::Wait& second, const Locks& locks);

// By place in the source. Those that are likelier to be the cause come first.
std::vector<fault::Hang::Group> group_waits(const lower::Program& program, const machine::Stall& stall);

// Of a few blocks, beginning with those of the groups' examples.
std::vector<fault::Hang::Waiter> sample_waiters(const lower::Program& program, const machine::Stall& stall,
                                                const Locks& locks,
                                                const std::vector<fault::Hang::Group>& groups);

}  // namespace warpsan::check
