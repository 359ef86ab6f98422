// Who waits for whom in a hang.
#pragma once

#include <functional>

#include "check/describe.h"
#include "check/locks.h"

namespace warpsan::check {

// Whether the second has to go on before the first can.
bool waits_for(const machine::Wait& first, const machine::Wait& second, const Locks& locks);

// Of a few blocks, beginning with those of the `examples`. `site_of` gives the index of a wait's site.
std::vector<report::Waiter> describe_waiters(const LaunchInfo& launch, const machine::Stall& stall,
                                             const Locks& locks, const std::vector<machine::Wait>& examples,
                                             const std::function<u32(const machine::Wait&)>& site_of);

}  // namespace warpsan::check
