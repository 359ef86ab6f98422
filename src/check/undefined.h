// uninitialized-read, and the use of a shuffle from a lane that took no part.
#pragma once

#include "check/findings.h"

namespace warpsan::check {

void report_undefined_use(const LaunchInfo& launch, const machine::UndefinedUse& event, Findings& findings);

// For a copy to the host.
void check_copied_bytes(const Operation& copy, u64 serial, const machine::Region& region, u32 begin, u32 end,
                        const machine::TaintSources& sources, Findings& findings);

}  // namespace warpsan::check
