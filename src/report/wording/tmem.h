// The words for tensor memory and the `tcgen05` instructions.
#pragma once

#include "report/wording/draft.h"

namespace warpsan::report {

// "`tcgen05.mma`".
std::string tmem_instruction_name(lower::TmemOp::Kind kind);

// tmem_misuse.cpp
// "column 3", "columns 0-31".
std::string columns_name(machine::Columns columns);
void word_stuck_allocation(Draft& draft, const machine::Wait& wait);
std::string help_for_allocation(repair::ChangeAllocation repair);

// tmem_races.cpp
// Returns whether the race needs a headline of its own, and has been given it.
bool word_tmem_headline(Draft& draft, const fault::DataRace& race);
// "reads", "writes", "allocates" or "frees".
std::string_view deed_of(const Draft& draft, const fault::RaceSide& side);
void note_tmem_columns(Draft& draft, const fault::RaceSide& earlier, const fault::RaceSide& later,
                       const cause::TmemColumns& columns);
void note_tmem_cause(Draft& draft, const fault::RaceSide& earlier, const fault::RaceSide& later,
                     const cause::TmemCause& cause);
std::string help_for_tmem_work(const Draft& draft, const repair::CoverTmemWork& repair);

}  // namespace warpsan::report
