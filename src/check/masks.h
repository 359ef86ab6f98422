// warp-mask: the mask of a collective names other lanes than those that execute it.
#pragma once

#include "check/departures.h"
#include "check/findings.h"

namespace warpsan::check {

void check_mask(const LaunchInfo& launch, const machine::CollectiveEvent& event, Departures& departures,
                Findings& findings);

}  // namespace warpsan::check
