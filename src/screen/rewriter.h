// Makes a kernel's twin: the same kernel with calls of the screen's checks, alone in a module.
//
// The twin has the kernel's parameters and takes no more shared memory, and the program's own module stays
// loaded. So whatever the program asks the driver about its kernel has the usual answer.
#pragma once

#include <string>
#include <vector>

#include "screen/survey.h"

namespace warpsan::screen {

struct Twin {
  std::string ptx;
  std::vector<u32> site_lines;  // for each site, its line in the original PTX
};

// Each thread of the twin uses at most this many registers.
Result<Twin> rewrite(const ptx::Module& module, const Survey& survey, u32 most_registers);

}  // namespace warpsan::screen
