// Describes why a launch ended early.
#pragma once

#include "check/describe.h"
#include "machine/events.h"

namespace warpsan::check {

// A `trap` is one too. Under the base schedule these are for the program to collect, and no finding.
bool is_assertion(const machine::Failure& failure);
report::Finding describe_assertion(const LaunchInfo& launch, const machine::Failure& failure);
// For any other failure.
report::Gap gap_for(const LaunchInfo& launch, const machine::Failure& failure);
// Says where the paths were, in groups by line.
report::Gap describe_interruption(const LaunchInfo& launch, const std::vector<Where>& positions);
source::SourceLocation failure_site(const LaunchInfo& launch, const machine::Failure& failure);

}  // namespace warpsan::check
