// What shows only at the end of a run to have gone unchecked.
#pragma once

#include "cli/options.h"
#include "report/report.h"

namespace warpsan::cli {

std::vector<report::Gap> last_gaps(const RunOptions& options, const report::Report& report);

}  // namespace warpsan::cli
