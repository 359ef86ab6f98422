#pragma once

#include <string_view>

#include "ptx/syntax.h"
#include "support/result.h"

namespace warpsan::ptx {

// Stops at the first error, which carries its line and column. Any opcode and modifier is accepted here.
Result<Module> parse(std::string_view text);

}  // namespace warpsan::ptx
