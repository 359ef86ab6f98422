// Tells how a schedule leads to a finding, in at most ten steps.
#pragma once

#include "explore/trace_slice.h"

namespace warpsan::explore {

// The schedule shows the ending.
std::vector<report::Step> tell_story(const Subject& subject, const Schedule& schedule,
                                     const Outline& outline);

}  // namespace warpsan::explore
