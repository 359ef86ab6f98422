// deadlock: explains a launch that the machine has proved stuck, and waits that ended only by luck.
#pragma once

#include "check/findings.h"
#include "check/hang/locks.h"
#include "report/diagnosis/host_state.h"

namespace warpsan::check {

void report_stall(const LaunchInfo& launch, const machine::Stall& stall, const Locks& locks,
                  const report::HostState& host, Findings& findings);
void report_fragile_wait(const LaunchInfo& launch, const machine::FragileWait& event, Findings& findings);

}  // namespace warpsan::check
