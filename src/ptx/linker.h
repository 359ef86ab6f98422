// Joins the modules of a separately compiled program into one.
#pragma once

#include <vector>

#include "ptx/syntax.h"
#include "support/result.h"

namespace warpsan::ptx {

struct Unit {
  Module module;
  u32 lines_before = 0;  // in the text of the whole, which is that of all units in turn
};

// Moves the unit's table of source positions to the whole, and numbers its lines as they are there.
void move_positions(Unit& unit, Module& whole);

// A definition replaces declarations, and a `.visible` one replaces a `.weak` one. A name that no unit
// defines stays a declaration. An internal name that another unit uses too gets `.` and its unit's number.
Result<Module> link(std::vector<Unit> units);

}  // namespace warpsan::ptx
