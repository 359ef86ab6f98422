#pragma once

#include "check/findings.h"

namespace warpsan::check {

void report_invalid_access(const LaunchInfo& launch, const machine::InvalidAccess& event, Findings& findings);

}  // namespace warpsan::check
