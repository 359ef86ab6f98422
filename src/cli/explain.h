#pragma once

#include <span>
#include <string>

namespace warpsan::cli {

// `warpsan explain`. Returns the exit status.
int explain_command(std::span<const std::string> arguments);

}  // namespace warpsan::cli
