// Instruments a kernel: writes the same kernel with calls of the screen's checks, alone in a module.
//
// Invariants: the instrumented kernel has the original's parameters and takes no more static shared memory,
// and the program's own module stays loaded. So whatever the program asks the driver about its kernel has the
// usual answer.
//
// An instruction that the screen does not follow is copied unchecked, and the survey then makes every launch
// a suspect.
#pragma once

#include <string>
#include <vector>

#include "screen/survey.h"

namespace warpsan::screen {

struct InstrumentedPtx {
  std::string ptx;
  std::vector<u32> site_lines;  // for each site, its line in the original PTX
};

// Each thread of the instrumented kernel uses at most this many registers.
Result<InstrumentedPtx> rewrite(const ptx::Module& module, const Survey& survey, u32 most_registers);

}  // namespace warpsan::screen
