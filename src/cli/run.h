#pragma once

#include "cli/options.h"

namespace warpsan::cli {

// `warpsan run`. Returns the exit status.
int run_command(const Result<RunOptions>& options);

}  // namespace warpsan::cli
