// warp-mask: the mask of a collective names other lanes than those that execute it.
#pragma once

#include "check/departures.h"
#include "check/findings.h"

namespace warpsan::check {

inline constexpr std::string_view kBallotHelp =
    "have every named lane execute it, or work the mask out before the branch:\n"
    "unsigned mask = __ballot_sync(0xffffffff, condition);";

void check_mask(const LaunchInfo& launch, const machine::CollectiveEvent& event, Departures& departures,
                Findings& findings);

}  // namespace warpsan::check
