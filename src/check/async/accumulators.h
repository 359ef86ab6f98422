// Finds the reads of an accumulator that a `wgmma` may still be writing.
#pragma once

#include "check/async/groups.h"
#include "check/findings.h"

namespace warpsan::check {

// `touch` comes just before an operation that may read one. `groups` are those of its block.
void check_accumulator(const LaunchInfo& launch, const Where& where, const lower::Async& touch,
                       const Groups& groups, Findings& findings);

}  // namespace warpsan::check
