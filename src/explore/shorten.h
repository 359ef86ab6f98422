// Cuts a schedule down to the switches that a finding needs.
#pragma once

#include <functional>

#include "explore/subject.h"

namespace warpsan::explore {

// Gives a schedule for which `shows` holds, as it does for that of the replay. The same replay gives the
// same.
Schedule shorten(const Subject& subject, const Replay& replay, const report::Finding& finding,
                 const std::function<bool(const Schedule&)>& shows);

}  // namespace warpsan::explore
