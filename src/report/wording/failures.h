// Says why a launch ended early.
#pragma once

#include "report/diagnosis/places.h"
#include "report/diagnostic.h"

namespace warpsan::report {

// For an assertion or a `trap` in a rerun. Under the base schedule these are for the program to collect.
Finding describe_assertion(const LaunchInfo& launch, const machine::Failure& failure);
// For any other failure.
Gap gap_for(const LaunchInfo& launch, const machine::Failure& failure);
// Says where the paths were, in groups by line.
Gap describe_interruption(const LaunchInfo& launch, const std::vector<Where>& positions);
SourceLocation failure_site(const LaunchInfo& launch, const machine::Failure& failure);
// `why` completes "... cannot be counted: ".
Gap gap_for_uncounted_registers(const LaunchInfo& launch, const std::string& why);

}  // namespace warpsan::report
