// A finding that some schedule shows, and how it is made ready for the report.
#pragma once

#include "explore/consequence.h"

namespace warpsan::explore {

struct Hit {
  u64 task = 0;
  Schedule schedule;
  report::Finding finding;
  std::optional<Consequence> consequence;  // for a race that was aimed at, and the fault that follows
  std::string race;
};

using Hits = std::map<std::string, Hit>;  // by identity

// Under `--schedules auto`, a finding that may have come from starving a bounded wait does not count.
bool shows(const Subject& subject, const Schedule& schedule, const std::string& identity);

// The finding with its token, and with the story of a shortened schedule unless the run is interrupted first.
// Under `--schedules auto`, which aims at no race, a fault comes after the race that it follows from.
std::vector<report::Finding> render_hit(const Subject& subject, const Replay& baseline, const Hit& hit);

}  // namespace warpsan::explore
