#pragma once

#include "check/describe.h"
#include "check/race.h"

namespace warpsan::check {

std::vector<report::Step> timeline_of(const Race& race, const std::vector<source::SourceLocation>& sites);
report::Finding describe_race(const Race& race);
report::Finding describe_async_race(const Race& race);
void explain_missing_order(const Race& race, report::Finding& finding);

}  // namespace warpsan::check
