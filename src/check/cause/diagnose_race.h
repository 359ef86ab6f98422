// Says why the two sides of a race are unordered, and what would order them.
//
// The cause is read from the latest synchronisation of each kind that the two threads executed, and from the
// state of their groups and mbarriers. The first cause for which there is evidence is the one given. Older
// synchronisation is forgotten, so a cause can be the wrong one; but it never changes a verdict, which is the
// race's Conflict.
#pragma once

#include "check/diagnosis.h"
#include "check/race.h"

namespace warpsan::check {

Diagnosis diagnose_race(const Race& race);

}  // namespace warpsan::check
