// Turns a schedule that shows something into findings with a story and a token.
#pragma once

#include "explore/consequence.h"

namespace warpsan::explore {

// The finding, which the schedule shows.
report::Finding render_finding(const Subject& subject, const Schedule& schedule, const std::string& identity);
// The race, and then the fault that follows from it, if any does.
std::vector<report::Finding> render_consequence(const Subject& subject, const Replay& baseline,
                                                const Consequence& consequence, const std::string& race);
report::Gap render_gap(const Subject& subject, const Replay& replay);

}  // namespace warpsan::explore
