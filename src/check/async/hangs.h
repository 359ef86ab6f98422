// The part of a deadlock's report that concerns mbarriers.
#pragma once

#include "check/describe.h"

namespace warpsan::check {

// "phase 2 (parity 0) of the mbarrier at shared `full`".
std::string awaited_phase(const machine::Wait& wait);
// For a stall in which some threads wait on one. It adds sites after those of the waits.
void explain_mbarrier_waits(const LaunchInfo& launch, const machine::Stall& stall, report::Finding& finding);

}  // namespace warpsan::check
