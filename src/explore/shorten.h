// Cuts a schedule down to the switches that a finding needs.
#pragma once

#include <functional>

#include "explore/trial.h"

namespace warpsan::explore {

// Gives a schedule for which `shows` holds, as it does for that of the trial. The same trial gives the same.
Schedule shorten(const Subject& subject, const Trial& trial, const report::Finding& finding,
                 const std::function<bool(const Schedule&)>& shows);

}  // namespace warpsan::explore
