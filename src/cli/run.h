#pragma once

#include <span>
#include <string>

namespace warpsan::cli {

// `warpsan run`. Returns the exit status.
int run_command(std::span<const std::string> arguments);

}  // namespace warpsan::cli
