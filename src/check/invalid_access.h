#pragma once

#include "check/findings.h"

namespace warpsan::check {

void report_invalid_access(const LaunchInfo& launch, const machine::InvalidAccess& event, Findings& findings);
// For the bytes of a region with pools that a copy or a memset reads or writes.
void check_transfer_in_pool(const order::Operation& transfer, u64 serial, const machine::Region& region,
                            u32 offset, u64 bytes, bool writes, Findings& findings);

}  // namespace warpsan::check
