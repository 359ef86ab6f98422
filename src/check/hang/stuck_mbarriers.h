// The cause of a hang in which some threads wait on mbarriers.
#pragma once

#include "check/diagnosis.h"

namespace warpsan::check {

cause::StuckMbarriers find_stuck_mbarriers(const LaunchInfo& launch, const machine::Stall& stall);
std::vector<repair::Repair> repairs_for(const cause::StuckMbarriers& stuck);

}  // namespace warpsan::check
