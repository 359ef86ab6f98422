// PTX as ptxas wants it.
#pragma once

#include <string>
#include <string_view>

#include "support/integers.h"

namespace warpsan::module {

// ptxas takes nothing else, even in a path or a comment.
std::string in_ascii(std::string_view ptx);
// PTX for `sm_90a` compiles for that alone, and no PTX for a device older than its target.
std::string target_for(std::string_view ptx, u32 architecture);

}  // namespace warpsan::module
